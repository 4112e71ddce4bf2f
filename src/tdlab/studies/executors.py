"""Where a study's blocks run: on this machine's cores, or on any executor."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any

from tdlab.base.errors import Error
from tdlab.studies.blocks import Block, Done

_IN_FLIGHT_ELSEWHERE = 512
_CONNECT_SECONDS = 10


def run_blocks(
    blocks: Iterable[tuple[Any, Block]],
    finished: Callable[[Any, Done], None],
    executor: Any,
    workers: int,
    *,
    compiled: bool,
) -> None:
    """Run each (key, block), and pass on its results as they come.

    Compiled blocks release the GIL, so they share threads. The others need processes.
    """
    with ExitStack() as cleanup:
        if executor is not None:
            submit, in_flight = _packing(_standard(executor)), _IN_FLIGHT_ELSEWHERE
        elif workers == 1:
            for key, block in blocks:
                finished(key, block.run())
            return
        elif compiled:
            submit, in_flight = _on_threads(workers, cleanup), 2 * workers
        else:
            submit, in_flight = _on_processes(workers, cleanup), 2 * workers
        # Our own processes are killed instead, and their pool trips over a cancelled future.
        _gather(iter(blocks), finished, submit, in_flight, cancels=compiled or executor is not None)


def connect(address: str) -> Any:
    """A client of the Dask cluster whose scheduler is at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise Error("A cluster needs Dask: pip install 'tdlab[dask]'") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Error(f"Cannot reach a Dask scheduler at {address}: {error}") from None


_Submit = Callable[[Block], Future[Done]]


def _gather(
    blocks: Iterator[tuple[Any, Block]],
    finished: Callable[[Any, Done], None],
    submit: _Submit,
    in_flight: int,
    *,
    cancels: bool,
) -> None:
    pending: dict[Future[Done], Any] = {}
    try:
        while True:
            pending |= {
                submit(block): key for key, block in islice(blocks, in_flight - len(pending))
            }
            if not pending:
                return
            for future in wait(pending, timeout=0.5, return_when=FIRST_COMPLETED).done:
                finished(pending.pop(future), future.result())
    finally:
        for future in pending if cancels else ():
            future.cancel()


def _standard(executor: Any) -> Executor:
    if hasattr(executor, "get_executor"):  # a Dask client
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor):
        raise Error(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    return executor


def _on_threads(workers: int, cleanup: ExitStack) -> _Submit:
    pool, cancelled = cleanup.enter_context(ThreadPoolExecutor(workers)), threading.Event()
    cleanup.callback(cancelled.set)
    return lambda block: pool.submit(block.run, cancelled.is_set)


def _on_processes(workers: int, cleanup: ExitStack) -> _Submit:
    from loky import ProcessPoolExecutor  # needs no __main__ guard, unlike the standard one

    pool = ProcessPoolExecutor(workers)
    cleanup.callback(pool.shutdown, kill_workers=True)
    return _packing(pool)


def _packing(executor: Executor) -> _Submit:
    """cloudpickle carries rules and simulators from a notebook, which plain pickle cannot."""
    import cloudpickle

    return lambda block: executor.submit(_unpack_and_run, cloudpickle.dumps(block, protocol=5))


def _unpack_and_run(packed: bytes) -> Done:
    block: Block = pickle.loads(packed)
    return block.run()
