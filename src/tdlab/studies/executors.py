"""Where a study's blocks run: on this machine's cores, or on any executor."""

import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from itertools import islice
from queue import SimpleQueue
from typing import Any, Protocol, TypeVar

from tdlab.base.errors import Error
from tdlab.jit import interrupts
from tdlab.studies.blocks import Block, Done, Worker
from tdlab.training.pacing import deferred_interrupt

_IN_FLIGHT_ELSEWHERE = 512
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1  # between looks for a signal
_PARTING_SECONDS = 2.0  # to wait for threads that were told to stop

_Key = TypeVar("_Key")
_Submit = Callable[[Block], Future[Done]]


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Executor: ...


class Stopped(KeyboardInterrupt):
    """Ctrl-C, SIGTERM or SIGHUP during a study, after all finished work has been recorded."""

    def __init__(self, signal: int) -> None:
        super().__init__("the study was stopped")
        self.signal = signal


def run_blocks(
    blocks: Iterable[tuple[_Key, Block]],
    finished: Callable[[_Key, Done], None],
    executor: Executor | None,
    workers: int,
    *,
    holds_gil: bool,
) -> None:
    """Run each (key, block), and pass on its results as they come.

    Compiled blocks release the GIL, so they run on threads. The others need processes.
    """
    with deferred_interrupt() as received, ExitStack() as cleanup:
        in_flight = 1 if workers == 1 else 2 * workers
        if executor is not None:
            submit, in_flight = _packing(executor), _IN_FLIGHT_ELSEWHERE
        elif not holds_gil:
            submit = _Threads(workers, cleanup).submit
        elif workers == 1:
            submit = _here(received)
        else:
            submit = _on_processes(workers, cleanup)
        pending: dict[Future[Done], _Key] = {}
        if executor is not None:  # our own processes are killed, and their pool dislikes this
            cleanup.callback(lambda: [future.cancel() for future in pending])
        _gather(iter(blocks), finished, submit, pending, in_flight, received)


def as_executor(given: Executor | DaskClient) -> Executor:
    executor = given.get_executor(pure=False) if hasattr(given, "get_executor") else given
    if not isinstance(executor, Executor):
        raise Error(
            f"executor must be a concurrent.futures executor or a Dask client, not {given!r:.80}."
        )
    return executor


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


def _gather(
    blocks: Iterator[tuple[_Key, Block]],
    finished: Callable[[_Key, Done], None],
    submit: _Submit,
    pending: dict[Future[Done], _Key],
    in_flight: int,
    received: Callable[[], int],
) -> None:
    while True:
        for key, block in islice(blocks, in_flight - len(pending)):
            pending[submit(block)] = key
            if received():
                break
        if not pending:
            return
        done = wait(pending, _POLL_SECONDS, FIRST_COMPLETED).done
        failed = [future for future in done if future.cancelled() or future.exception()]
        for future in done.difference(failed):
            finished(pending.pop(future), future.result())
        if received():  # a signal to the whole process group also makes workers fail
            raise Stopped(received())
        for future in failed:
            future.result()


def _fulfil(future: Future[Done], block: Block, worker: Worker) -> None:
    try:
        worker.check()
        future.set_result(block.run(worker))
    except BaseException as failure:
        future.set_exception(failure)


def _here(is_cancelled: Callable[[], object]) -> _Submit:
    def submit(block: Block) -> Future[Done]:
        future = Future[Done]()
        _fulfil(future, block, Worker(is_cancelled))
        return future

    return submit


class _Threads:
    """Unlike the standard pool's, these threads cannot keep a program from ending.

    A thread may be compiling, or be inside a user's code, where nothing can cancel it.
    """

    def __init__(self, count: int, cleanup: ExitStack) -> None:
        self._jobs = SimpleQueue[tuple[Future[Done], Block] | None]()
        self._cancelled = threading.Event()
        self._worker = Worker(self._cancelled.is_set, threading.Lock())
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        for thread in self._threads:
            thread.start()
        cleanup.callback(self._stop)

    def submit(self, block: Block) -> Future[Done]:
        future = Future[Done]()
        self._jobs.put((future, block))
        return future

    def _work(self) -> None:
        for future, block in iter(self._jobs.get, None):
            _fulfil(future, block, self._worker)

    def _stop(self) -> None:
        self._cancelled.set()
        for _ in self._threads:
            self._jobs.put(None)
        deadline = time.monotonic() + _PARTING_SECONDS
        interrupts.ask_to_stop()  # ends a loop that is stuck in a user's compiled code
        try:
            for thread in self._threads:
                thread.join(max(deadline - time.monotonic(), 0))
        finally:
            interrupts.withdraw()


def _on_processes(workers: int, cleanup: ExitStack) -> _Submit:
    from loky import ProcessPoolExecutor  # needs no __main__ guard, unlike the standard one

    pool = ProcessPoolExecutor(workers)
    cleanup.callback(pool.shutdown, kill_workers=True)
    return _packing(pool)


def _packing(executor: Executor) -> _Submit:
    """cloudpickle carries rules, simulators and measures from a notebook, which pickle cannot."""
    import cloudpickle

    def submit(block: Block) -> Future[Done]:
        try:
            packed = cloudpickle.dumps(block, protocol=5)
        except (TypeError, ValueError, RuntimeError, pickle.PickleError) as error:
            raise Error(
                f"The problem, the method or the measure cannot be sent to a worker: {error}. "
                "With workers=1 and no executor, nothing is sent."
            ) from error
        return executor.submit(_unpack_and_run, packed)

    return submit


def _unpack_and_run(packed: bytes) -> Done:
    try:
        block: Block = pickle.loads(packed)
    except ModuleNotFoundError as error:
        raise Error(
            f"A worker cannot import {error.name}. Install it there, or send its file with "
            "Dask's client.upload_file."
        ) from None
    return block.run(Worker())
