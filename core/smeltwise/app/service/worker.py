"""The program in an advisor's own process. It loads one plugin by name, and answers the service's requests.

Requests and answers are pickled over its standard input and output; they are never stored.
"""

import os
import pickle
import sys
import threading
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from smeltwise.api.advisor import Advisor
from smeltwise.app.service.memory import import_trees_alone, release_freed
from smeltwise.base.errors import CannotRun, SmeltwiseError, describe
from smeltwise.base.times import LATEST
from smeltwise.config.plugins import Plugins
from smeltwise.storage.models import Models
from smeltwise.windows.run import advise


@dataclass(frozen=True)
class Assignment:
    plugin: str
    plugins_dir: Path | None
    advisor: str
    table: dict[str, Any]  # its settings, as in the config
    folder: Path  # of the config
    models: Path
    version: str | None


def _load(assignment: Assignment) -> Advisor:
    from smeltwise.config.validation import validate

    plugins = Plugins.load(assignment.plugins_dir, only=assignment.plugin)
    if assignment.advisor not in plugins.advisors:
        raise SmeltwiseError(plugins.failure_behind(assignment.advisor) or "its plugin is gone")
    kind = plugins.advisors[assignment.advisor]
    advisor = kind(validate(kind.Settings, assignment.table, assignment.folder))
    if assignment.version is None:
        return advisor
    models = Models(assignment.models, False)
    _spare_memory(plugins, advisor, models, assignment.version)
    return kind(advisor.settings, models.load(advisor, assignment.version))


def _spare_memory(plugins: Plugins, advisor: Advisor, models: Models, version: str) -> None:
    """Only for Smeltwise's own advisors: another's may use more of a library than its model shows."""
    if not plugins.found[plugins.provider["register_advisors", advisor.name]].foreign:
        import_trees_alone(models.card(advisor.name, version).files)


def _review(config: Path, advisor: str, now: int) -> None:
    from smeltwise.learning.review import review
    from smeltwise.site import Site

    class Closed(Site):
        def close_days(self, until: int = LATEST) -> bool:
            """The service has done that. Each new sample would have the whole line's day derived again."""
            return False

    if hasattr(os, "nice"):
        os.nice(15)
    site = Closed.open(config)
    setup = site.config.advisor(advisor)
    if setup.table.retrain_every is None and (version := site.models.active(advisor)):
        _spare_memory(site.config.plugins, setup.advisor, site.models, version)
    review(site, advisor, now)


@cache
def _site(config: Path) -> Any:
    from smeltwise.site import Site

    return Site.open(config)


def _source(config: Path, name: str, now: int) -> tuple[bool, str, str | None]:
    """Whether it has caught up, what failed, and how long it has been silent."""
    from smeltwise.app.sources.reading import read_source
    from smeltwise.app.sources.state import Busy

    if hasattr(os, "nice"):
        os.nice(max(10 - os.nice(0), 0))
    try:
        read = read_source(_site(config), name, now=now)
    except Busy:  # someone is reading it by hand
        return True, "", None
    return read.finished, "; ".join(read.faults[:3]), read.silence


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def main() -> None:
    # The pipes move aside, so that a plugin's print or input cannot disturb them.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    advisor = Advisor()
    while requests.peek(1):
        action, *arguments = pickle.load(requests)
        answer: tuple[str, Any] = "done", None
        try:
            if action == "load":
                advisor = _load(*arguments)
            elif action == "review":
                _review(*arguments)
            elif action == "source":
                answer = "done", _source(*arguments)
            elif action == "advise":
                answer = "done", advise(advisor, *arguments)
            else:
                said = advisor.what_if(*arguments)
                answer = (
                    "done",
                    {str(name): (str if name == "warning" else float)(said[name]) for name in said},
                )
        except CannotRun as error:
            answer = "cannot", str(error)
        except Exception as error:
            answer = "raised", describe(error)
        sys.stdout.flush()
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
        del arguments, answer
        release_freed()


if __name__ == "__main__":
    try:
        main()
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        os._exit(1)  # the service was killed in the middle of a request, and the log need not hear of it
