"""Carrying out a plan, and recording its work in a folder."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor

from tdlab.problems.environment import Environment
from tdlab.studies.blocks import Done
from tdlab.studies.executors import run_blocks
from tdlab.studies.folder import Folder
from tdlab.studies.plan import Plan
from tdlab.studies.results import Batch, Results, Tally
from tdlab.studies.scheduling import Scheduler, batch_size

_WORKERS_ELSEWHERE = 16  # a guess, since an executor does not say


def execute(
    plan: Plan,
    workers: int,
    executor: Executor | None,
    folder: Folder | None,
    progress: Callable[[float], object] | None,
) -> Results:
    """Make the runs that the folder does not hold, and give the results of all."""
    tally = Tally(len(plan.rows), len(plan.seeds), plan.points)

    def run(batches: Sequence[Batch], keep: Callable[[Batch, Results], None]) -> None:
        used = max(min(workers, len(batches)), 1) if executor is None else _WORKERS_ELSEWHERE
        scheduler = Scheduler(batches, plan.tasks, plan.points, used)

        def finished(together: list[Batch], done: Done) -> None:
            scheduler.note(together, done.seconds)
            for batch, results in zip(together, done.results, strict=True):
                keep(batch, results)
                tally.add(batch, results)
            if progress:
                progress(tally.runs_done / tally.done.size)

        blocks = ((together, plan.block(together)) for together in scheduler)
        stepped = any(isinstance(task.problem, Environment) for task in plan.tasks)
        run_blocks(blocks, finished, executor, used, holds_gil=stepped or not plan.compiled)

    if folder is not None and folder.doubt:
        run(folder.batches_to_verify(), folder.verify)
        folder.accept()
    elif folder is not None:
        folder.add_to(tally)
    size_of = {
        task: batch_size(task, tally.done.size, plan.points, plan.measure) for task in {*plan.tasks}
    }
    missing = list(tally.missing([size_of[task] for task in plan.tasks]))
    run(missing, folder.record if folder else lambda *_: None)
    return tally.results(plan.measure.name)
