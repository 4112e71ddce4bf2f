"""One policy's values, as the solution of (I - γP) v = r, by the method that suits its shape."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen, owners_of
from tdlab.planning.equations import Equations
from tdlab.planning.linear.bicgstab import bicgstab, dot, max_norm
from tdlab.planning.linear.elimination import Elimination
from tdlab.planning.outward import Outward

SMALL_SYSTEM = 600  # states; elimination is then quick in any order, and SciPy is not imported
_NARROW = 50  # cells a state; past this, SuperLU's ordering saves more than it costs
_WIDEST = 5_000  # a wider band fills so much that elimination would exhaust memory
_FEW_STEPS, _MANY_STEPS = 200, 5_000  # of BiCGSTAB, with and without elimination to fall back on
_RESIDUAL = 1e-11  # relative to the values after one sweep

Solver = Callable[[Floats], Floats]


def linear_solver(chain: Equations) -> Solver:
    """A function from rewards to values. The caller must bound their error."""
    elimination = Elimination.of(chain)
    if chain.end <= SMALL_SYSTEM or elimination.cells <= _NARROW * chain.end:
        return elimination
    return SparseSystem(chain)


class SparseSystem:
    """Elimination where it causes little fill, as on a grid; BiCGSTAB where it would cause much.

    The two suit opposite cases: a chain that fills the matrix also mixes quickly.
    """

    def __init__(self, chain: Equations) -> None:
        from scipy.sparse import csr_array, diags_array

        chain.charge(30)
        size, rows = chain.end, chain.rows
        here, there = owners_of(rows.first_outcome), rows.target.view(np.int32)
        moves = (here != there) & (there != size)
        entries = -rows.gamma * rows.probability[moves], (here[moves], there[moves])
        diagonal = 1 - rows.gamma + rows.gamma * chain.leaving  # 1 - γp would cancel
        self.chain = chain
        self.matrix = csr_array(entries, shape=(size, size)) + diags_array(diagonal)
        self.order, self.band, self.has_hubs = _narrowest_order(self.matrix)
        self.branches = self.matrix.nnz > 2 * size  # with one successor each, nothing fills
        self.iterating = self.branches and self.band**2 > 4 * size

    def __call__(self, reward: Floats) -> Floats:
        if self.iterating:
            affordable = self.band <= _WIDEST
            most_steps = _FEW_STEPS if affordable else _MANY_STEPS
            values, converged = _iterated(self._outward, reward, most_steps)
            if converged or not affordable:
                return values
            self.iterating = False
        self.chain.charge(20)
        return self._eliminated(reward)

    def banded(self) -> tuple[Elimination, Solver]:
        """The elimination in the narrowest order, and the same for states in their own order."""
        place = np.argsort(self.order)
        moved = np.append(place, len(place)).astype(np.uint32)
        elimination = Elimination.of(self.chain.select(self.order, np.arange(len(place)), moved)[0])
        return elimination, lambda reward: elimination(reward[self.order])[place]

    @cached_property
    def _outward(self) -> Outward:
        return Outward.of(self.chain)

    @cached_property
    def _eliminated(self) -> Solver:
        from scipy.sparse.linalg import splu

        if self.band <= _NARROW / 2 and not self.has_hubs:
            elimination, solver = self.banded()
            if elimination.cells <= _NARROW * self.chain.end:
                return solver
        band = self.band if self.branches else 0
        self.chain.meter.spend(self.chain.end * (300 + 5 * band) + band**3)
        ordering: Any = "COLAMD" if self.has_hubs else "MMD_AT_PLUS_A"  # hubs slow the latter
        matrix, place = self.matrix[self.order][:, self.order].tocsc(), np.argsort(self.order)
        settings: Any = {"relax": 1, "panel_size": 4, "options": {"SymmetricMode": True}}
        try:  # the diagonal dominates, so there is no need to pivot
            solve = _interruptibly(lambda: splu(matrix, ordering, 0.0, **settings).solve)
        except RuntimeError:  # singular, to rounding
            return lambda reward: np.full_like(reward, np.nan)
        return lambda reward: solve(reward[self.order])[place]


def _narrowest_order(matrix: Any) -> tuple[Offsets, float, bool]:
    """An order with any hubs last, how far from the diagonal it fills, and whether hubs exist."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    graph = (matrix + matrix.T).tocsr()
    is_hub = np.diff(graph.indptr) > 10 * matrix.shape[0] ** 0.5
    hubs, others = np.flatnonzero(is_hub), np.flatnonzero(~is_hub)
    if not len(others):
        return hubs, float(len(hubs)), True
    if len(hubs):
        graph = graph[others][:, others]
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    place = np.argsort(order)
    reach = place - np.minimum.reduceat(place[graph.indices], graph.indptr[:-1])
    return np.append(others[order], hubs), np.mean(reach**2.0) ** 0.5 + len(hubs), len(hubs) > 0


def _iterated(outward: Outward, reward: Floats, most_steps: int) -> tuple[Floats, bool]:
    """The fixed point of an outward sweep by BiCGSTAB, and whether it converged."""
    scale = max_norm(reward) or 1.0  # dot products square the entries
    paid, unpaid = outward.arrange(reward / scale), frozen(np.zeros(len(reward)))

    def sweep(values: Floats, weight: float) -> Floats:
        swept = values.copy()
        outward.sweep(paid if weight else unpaid, swept)
        return swept

    def norm(vector: Floats) -> float:
        return float(dot(vector, vector) ** 0.5)

    guess = sweep(np.zeros(len(reward) + 1), 1.0)
    values, converged = bicgstab(sweep, guess, norm, _RESIDUAL * norm(guess), most_steps)
    result = np.empty(len(reward))
    result[outward.origin] = scale * sweep(values, 1.0)[:-1]
    return result, converged


def _interruptibly(job: Callable[[], Solver]) -> Solver:
    """Run a long foreign call in a thread, so that Ctrl-C is heard while waiting for it."""
    future: Future[Solver] = Future()

    def run() -> None:
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)
    return future.result()
