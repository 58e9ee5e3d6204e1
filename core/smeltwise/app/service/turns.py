"""Orders the service's long work on the history, so that the most urgent is done first and a stop waits for none."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from smeltwise.base.checkpoints import Interrupted, at_checkpoints


class Turns:
    def __init__(self) -> None:
        self._ranks: list[float] = []  # of the work in hand
        self._changed, self._stopped = threading.Condition(), False

    @contextmanager
    def taking(self, rank: float = math.inf) -> Iterator[None]:
        """At each checkpoint, the work inside waits for any of a lower rank, and is interrupted after `stop`."""

        def wait() -> None:
            with self._changed:
                self._changed.wait_for(lambda: self._stopped or min(self._ranks) == rank)
            if self._stopped:
                raise Interrupted

        with self._changed:
            self._ranks.append(rank)
        try:
            with at_checkpoints(wait):
                yield
        finally:
            with self._changed:
                self._ranks.remove(rank)
                self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
