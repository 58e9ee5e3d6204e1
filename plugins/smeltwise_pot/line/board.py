"""The line's board, for the console and for `report line`."""

from collections import Counter

import numpy as np

from smeltwise import Board, Report, Site, plots
from smeltwise_pot.line.anodes import highest_anodes
from smeltwise_pot.line.days import SIGNS_OF_LIFE, PotDays, read_days
from smeltwise_pot.line.figures import TAP_DAYS, Figures, signals_for
from smeltwise_pot.line.rules import Judge
from smeltwise_pot.line.settings import LineSettings


def line_board(site: Site, start: int, end: int, settings: LineSettings) -> Board:
    days = _read(site, start, end, settings)
    return _board(site, days, days.length, settings)


def _read(site: Site, start: int, end: int, settings: LineSettings) -> PotDays:
    ruled = [test.figure for rule in settings.rules.values() for test in (rule, rule.also) if test]
    before = settings.past_days + TAP_DAYS
    return read_days(site, start, end, signals_for(site, ruled), settings.settling_days, before)


def _board(site: Site, days: PotDays, length: int, settings: LineSettings) -> Board:
    figures = Figures(site, days, length, settings.past_days)
    figures.daily["anode_rise"][:, -1], anodes = highest_anodes(site, days)
    judge, rules = (
        Judge(days, figures, anodes),
        {k: rule for k, rule in settings.rules.items() if rule.enabled},
    )
    method = (
        f"A pot's past is the {settings.past_days} days before, and the line is the median of its normal pots "
        "(for anode effects, their mean). "
        f"Efficiency and energy come from tapped metal by Faraday's law, over at least {TAP_DAYS} days. "
        f"Stopped days and days before a relining are left out. A pot is settling for {settings.settling_days} days."
    )
    return Board(
        "pot",
        days.assets,
        days.groups.tolist(),
        days.apart.tolist(),
        days.dates,
        length,
        days.usual,
        figures.measures(),
        judge.findings(rules),
        list(judge.line_notes(rules)),
        method,
    )


def line_report(site: Site, start: int, end: int, settings: LineSettings) -> Report:
    import pandas as pd

    site.close_days()
    days = _read(site, start, end, settings)
    board, today = (_board(site, days, length, settings) for length in (days.length, 1))
    apart = ", ".join(f"{count} {word}" for word, count in Counter(filter(None, board.apart)).items())
    report = Report("The line's table")
    report.text(
        f"On {today.period}, {len(board.causes) or 'none'} of {board.apart.count('')} pots in normal operation "
        f"need{'s' * (len(board.causes) <= 1)} a decision." + (f" Other pots: {apart}." if apart else "")
    )
    for note in board.notes:
        report.text(note)
    for asset, findings in board.causes.items():
        names = ", ".join(each.name for each in findings)
        report.text(f"Pot {asset}, {names}. {' '.join(each.cause for each in findings)}")
    for group in dict.fromkeys(board.groups):
        _trends(report, board, group)
    report.text(f"{board.method} Where a figure has a small one under it, that is the pot's past.")
    if board.length > 1:
        report.text(
            "The next table gives means over the whole period, including any days on which a pot was settling. "
            "The notes are for the last day."
        )
    for each in (board, today) if board.length > 1 else (board,):
        title = f"Each pot, {each.period}" if each is board else "The last day"
        report.table(title, each.frame(), pd.DataFrame(_shown(each)))
    # A signal that the plant does not record is no gap: the table has no column for it.
    recorded = [name for name, values in days.signals.items() if np.isfinite(values).any()]
    site.quality(list(dict.fromkeys([*SIGNS_OF_LIFE, *recorded])), start, days.end).add_to(report)
    return report


def _shown(board: Board) -> list[dict[str, object]]:
    """For the page: each line's medians, its normal pots, and then those that stand apart."""
    measures = [each for each in board.measures if np.isfinite(each.value).any()]
    rows: list[dict[str, object]] = []
    for group in dict.fromkeys(board.groups):
        middles = {each.caption: (each.text(board.middle(each, group)), "") for each in measures}
        rows.append({"Pot": group, **middles, "Note": "the line"})
        own = [pot for pot, name in enumerate(board.groups) if name == group]
        for pot in sorted(own, key=lambda pot: board.apart[pot]):
            cells = {
                m.caption: (m.text(m.value[pot]), m.text(m.past[pot]) * bool(np.isfinite(m.past[pot])))
                for m in measures
            }
            found = ", ".join(each.name for each in board.causes.get(board.assets[pot], ()))
            rows.append({"Pot": board.assets[pot], **cells, "Note": board.apart[pot] or found})
    return rows


def _trends(report: Report, board: Board, group: str) -> None:
    bands = {m: board.band(m, group) for m in board.measures if m.trend}
    if not (bands := {m: band for m, band in bands.items() if np.isfinite(band).any()}):
        return
    rows = -(-len(bands) // 3)
    figure, panels = plots.panels(rows, min(len(bands), 3), height=0.4 + 1.9 * rows)
    for axes, (measure, (low, middle, high)) in zip(panels, bands.items(), strict=False):
        plots.interval(axes, board.days, low, high, "8 pots in 10")
        axes.plot(board.days, middle, color=plots.BLUE, linewidth=1.2, label="Median")
        axes.set_title(measure.caption, fontsize=10, loc="left")
        plots.date_axis(axes)
        axes.tick_params(labelsize=8)
        axes.xaxis.get_offset_text().set_fontsize(8)
    for axes in panels[len(bands) :]:
        axes.remove()
    plots.legend(figure)
    report.figure(f"The normal pots of {group}, day by day", figure)
