"""Plays several sites at once. A site that raises or stalls fails alone, and with its cause."""

import sys
import threading
import time
import traceback

from support.campaign.rounds import Outcome, failure, play
from support.processes import PATIENCE

STALL = 3 * PATIENCE  # seconds without the end of a round; a site's own waits end sooner


class _Player(threading.Thread):
    def __init__(self, number, make_site, rounds, seed, tell):
        super().__init__(daemon=True)  # one that hangs must not keep the program alive
        self.number, self.site, self.heard = number, None, time.monotonic()
        self.outcome = Outcome(rounds)
        self._make_site, self._seed, self._tell = make_site, seed, tell

    def run(self):
        def tell(played):
            self.heard = time.monotonic()
            self._tell(played)

        try:
            self.site = self._make_site(self.number)
            play(self.site, self.outcome, self._seed, tell)
        except BaseException as error:
            self.outcome.breaches.append(failure(error))

    def give_up(self):
        frame = sys._current_frames().get(self.ident)
        where = "".join(traceback.format_stack(frame)) if frame else ""
        self.outcome.breaches.append(("stalled", f"for {time.monotonic() - self.heard:.0f} s, at\n{where}"))
        if self.site:
            self.site.abandon()


def side_by_side(make_site, plans, seed, tell=lambda played: None, stall=STALL):
    """Gives each site's number and outcome as it ends. `make_site` takes the number; `plans` has each one's rounds."""
    players = [_Player(n, make_site, rounds, seed + n, tell) for n, rounds in enumerate(plans)]
    for player in players:
        player.start()
    while players:
        time.sleep(0.1)
        for player in list(players):
            if player.is_alive():
                if time.monotonic() - player.heard < stall:
                    continue
                player.give_up()
            players.remove(player)
            yield player.number, player.outcome
