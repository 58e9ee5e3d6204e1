"""Points at which long work can wait or be given up. Only the service makes use of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_hook: ContextVar[Callable[[], None]] = ContextVar("checkpoint", default=lambda: None)


class Interrupted(BaseException):
    """Raised at a checkpoint. It is no failure, so `except Exception` lets it pass."""


def checkpoint() -> None:
    """Call it only where nothing is half stored, and with no lock held that the recorder needs."""
    _hook.get()()


@contextmanager
def at_checkpoints(hook: Callable[[], None]) -> Iterator[None]:
    outer = _hook.set(hook)
    try:
        yield
    finally:
        _hook.reset(outer)
