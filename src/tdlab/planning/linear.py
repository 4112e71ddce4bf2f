"""One policy's values, as the solution of (I - γP) v = r. Nothing here is trusted unproven."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from tdlab.core.arrays import Floats, frozen, owners_of
from tdlab.planning.equations import Equations
from tdlab.planning.outward import Outward

MOST_DENSE = 600  # states; up to here, dense elimination beats importing a sparse one
_WIDEST = 5_000  # a wider band fills so much that elimination would exhaust memory
_KRYLOV_STEPS = 100

Solver = Callable[[Floats], Floats]


def dense_work(size: int) -> float:
    """What dense elimination costs, in visits to outcomes."""
    return size**3 / 100 + 3 * size**2


def linear_solver(chain: Equations) -> Solver:
    """A function from rewards to values. It gives NaN where the matrix is singular to rounding."""
    size, rows = chain.end, chain.rows
    here, there = owners_of(rows.first_outcome), rows.target.view(np.int32)
    moves = (here != there) & (there != size)
    here, there, weight = here[moves], there[moves], -rows.gamma * rows.probability[moves]
    diagonal = 1 - rows.gamma + rows.gamma * chain.leaving  # 1 - γp would cancel
    if size <= MOST_DENSE:
        cells = np.bincount(here * size + there, weight, size * size).astype(float, copy=False)
        cells[:: size + 1] = diagonal
        return lambda reward: _dense(chain, cells.reshape(size, size), reward)
    from scipy.sparse import csr_array, diags_array

    chain.charge(30)
    moving = csr_array((weight, (here, there)), shape=(size, size))
    return _Sparse(chain, moving + diags_array(diagonal))


def _dense(chain: Equations, matrix: Floats, reward: Floats) -> Floats:
    chain.budget.spend(dense_work(chain.end))
    try:
        return np.linalg.solve(matrix, reward).astype(float, copy=False)
    except np.linalg.LinAlgError:
        return np.full_like(reward, np.nan)


class _Sparse:
    """Elimination where it causes little fill, as on a grid; BiCGSTAB where it would cause much.

    The two suit opposite cases: a chain that fills the matrix also mixes quickly.
    """

    def __init__(self, chain: Equations, matrix: Any) -> None:
        self.chain, self.matrix = chain, matrix
        self.band, self.has_hubs = _band(matrix)
        self.eliminated: Solver | None = None
        if self.band**2 <= 4 * chain.end:
            self.eliminated = self._eliminate()

    def __call__(self, reward: Floats) -> Floats:
        if self.eliminated is None:
            affordable = self.band <= _WIDEST
            values, settled = _krylov(self.chain, reward, restarts=2 if affordable else 50)
            if settled or not affordable:
                return values
            self.eliminated = self._eliminate()
        self.chain.charge(20)
        return self.eliminated(reward)

    def _eliminate(self) -> Solver:
        from scipy.sparse.linalg import splu

        self.chain.budget.spend(self.chain.end * (300 + 5 * self.band) + self.band**3)
        ordering: Any = "COLAMD" if self.has_hubs else "MMD_AT_PLUS_A"  # hubs slow the latter
        matrix, options = self.matrix.tocsc(), {"SymmetricMode": True}
        try:  # the diagonal dominates, so there is no need to pivot
            factors = _interruptibly(lambda: splu(matrix, ordering, 0.0, options=options))
        except RuntimeError:
            return lambda reward: np.full_like(reward, np.nan)
        solve: Solver = factors.solve
        return solve


def _band(matrix: Any) -> tuple[float, bool]:
    """How far from the diagonal elimination would fill, hubs apart, and whether there are hubs."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    size = matrix.shape[0]
    graph = (matrix + matrix.T).tocsr()
    hubs = np.diff(graph.indptr) > 10 * size**0.5
    if hubs.all():
        return 0.0, False  # it is as good as full already
    if hubs.any():
        graph = graph[~hubs][:, ~hubs]
    if matrix.nnz <= 2 * size:  # one successor each: trees that hang from cycles
        return 0.0, bool(hubs.any())
    place = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    reach = place - np.minimum.reduceat(place[graph.indices], graph.indptr[:-1])
    return float(np.sqrt(np.mean(reach**2.0))), bool(hubs.any())


def _krylov(chain: Equations, reward: Floats, restarts: int) -> tuple[Floats, bool]:
    """BiCGSTAB on the fixed point of an outward sweep, and whether it settled."""
    from scipy.sparse.linalg import LinearOperator, bicgstab

    outward, size = Outward.of(chain), chain.end
    scale = np.abs(reward).max() or 1.0  # norms square their entries
    paid, unpaid = outward.arrange(reward / scale), frozen(np.zeros(size))

    def swept(paying: Floats, values: Floats) -> Floats:
        values = np.append(values, 0.0)
        outward.sweep(paying, values)
        return values[:-1]

    operator: Any = LinearOperator((size, size), lambda v: v - swept(unpaid, v), dtype=float)
    values = constant = swept(paid, unpaid)
    for _ in range(restarts):
        values, code = bicgstab(operator, constant, values, rtol=1e-11, maxiter=_KRYLOV_STEPS)
        values = swept(paid, values)
        if code == 0:
            break
    result = np.empty(size)
    result[outward.origin] = scale * values
    return result, code == 0


def _interruptibly(job: Callable[[], Any]) -> Any:
    """Run a long foreign call in a thread, so that Ctrl-C is heard while waiting for it."""
    future: Future[Any] = Future()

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
