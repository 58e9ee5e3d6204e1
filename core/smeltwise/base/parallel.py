"""Spreads work over this machine's cores, or over an existing Dask cluster."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice
from time import perf_counter
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from smeltwise.base.errors import SmeltwiseError

Item = TypeVar("Item")
Result = TypeVar("Result")
FOLDER_PREFIX = "smeltwise_local_"  # of the modules that are loaded from a site's `plugins_dir`
WORTH_WORKERS = 5.0  # seconds; starting workers takes about this long
_client: ContextVar[Any] = ContextVar("cluster", default=None)
_spread: ContextVar[bool] = ContextVar(
    "spread", default=False
)  # inside work that already has a core to itself


def share_the_cores() -> None:
    """Numerical libraries' threads wait by spinning, which on a busy machine makes training many times slower.

    The matrices here are small, and `parallel` uses the cores better. The variables reach what is loaded later.
    """
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        threadpool_limits(1, "blas")


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Inside this block `parallel` uses the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise SmeltwiseError("--cluster needs Dask; install Smeltwise with its `cluster` extra") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise SmeltwiseError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def parallel(
    function: Callable[[Item], Result], items: Iterable[Item], long: bool = False
) -> Iterator[Result]:
    """`map`, in order, with only a few items in memory at a time. Workers need no access to the site's files.

    They start once the work has proved long, or at once if it is known to be `long`.
    """
    import cloudpickle
    import joblib

    if _spread.get():
        yield from map(function, items)
        return
    items = iter(items)
    client = _client.get()
    if client is None and not (long and joblib.cpu_count() > 1):
        started = perf_counter()
        for item in items:
            yield function(item)
            if joblib.cpu_count() > 1 and perf_counter() - started > WORTH_WORKERS:
                break
    if not (first := list(islice(items, 1))):
        return
    for name in [name for name in sys.modules if name.startswith(FOLDER_PREFIX)]:
        cloudpickle.register_pickle_by_value(sys.modules[name])  # workers cannot import these
    items = chain(first, items)
    if client is None:
        spread = joblib.Parallel(
            n_jobs=joblib.cpu_count(), return_as="generator", batch_size=1, max_nbytes=None
        )
        # In rounds: joblib would draw a generator's items in a thread of its own.
        while some := list(islice(items, 4 * joblib.cpu_count())):
            yield from spread(joblib.delayed(function)(item) for item in some)
        return
    # Packed here: Dask's own pickling would name a plugin's module, and not carry it.
    packed = cloudpickle.dumps(function)
    while some := list(islice(items, 2 * _threads(client))):
        yield from client.gather(
            client.map(_call_packed, [(packed, cloudpickle.dumps(item)) for item in some], pure=False)
        )


def parallel_here(function: Callable[[Item], Result], items: Iterable[Item], long: bool) -> Iterator[Result]:
    """`parallel` for work that reads this machine's files. With a cluster, only the `parallel` inside it goes there."""
    return parallel(partial(_alone, function), items, long) if _client.get() is None else map(function, items)


def _alone(function: Callable[[Item], Result], item: Item) -> Result:
    token = _spread.set(True)
    try:
        return function(item)
    finally:
        _spread.reset(token)


def _threads(client: Any) -> int:
    if not (threads := sum(client.nthreads().values())):
        raise SmeltwiseError("the Dask cluster has no workers")
    return int(threads)


def _call_packed(packed: tuple[bytes, bytes]) -> Any:
    function, item = map(pickle.loads, packed)
    return function(item)
