"""What a run was begun on, so that it never goes on with another problem or other code."""

from dataclasses import dataclass
from typing import Any

from tdlab.base.errors import Error
from tdlab.base.stored import KIND_OF, fields_of, stored
from tdlab.jit.identity import identity, why_unknown
from tdlab.jit.part import is_builtin
from tdlab.mdp.model import Model
from tdlab.mdp.policy import Policy
from tdlab.methods.method import Method
from tdlab.problems.loading import Problem
from tdlab.training.storage.release.fingerprints import release_fingerprint
from tdlab.training.task import space_of

_AFRESH = "Undo the change, or begin a new run."


@stored("Origin")
@dataclass(frozen=True)
class Origin:
    """Identities, taken before the first step. None stands for one that could not be told."""

    name: str
    time_limit: int | None
    problem: str | Model | None  # a model cannot change, so its digest waits until it is needed
    code: dict[str, str | None]  # see `code_of`
    space: str | None = None  # all that can be checked of a problem that could not be told
    is_fingerprint: bool = False  # `problem` is the weaker digest that tdlab 0.1.0 took
    interface: str | None = None  # see `interface_of`; only a file holds it
    changes: tuple[int, ...] = ()  # the steps at which the problem was changed on purpose

    @classmethod
    def of(cls, problem: Problem, method: Method) -> "Origin":
        digest = problem if isinstance(problem, Model) else _identity_of(problem)
        space = None if digest else identity(space_of(problem))
        return cls(problem.name, problem.time_limit, digest, code_of(method), space)

    @property
    def digest(self) -> str | None:
        return _identity_of(self.problem) if isinstance(self.problem, Model) else self.problem

    def check_problem(self, problem: Problem) -> None:
        """Refuse a problem that is known to differ."""
        if self.time_limit != problem.time_limit:
            raise Error(
                f"It was saved on a different problem: its time limit was {self.time_limit}, "
                f"not {problem.time_limit}."
            )
        if not self._may_be(problem):
            raise Error(
                f"It was saved on a different problem, {self.name!r}: the states, actions or "
                f"dynamics of {problem.name!r}, or values that its code reads, are not the same. "
                f"{_AFRESH} To go on learning with new dynamics, resume with problem_changed=True."
            )

    def _may_be(self, problem: Problem) -> bool:
        if self.problem is None:
            return self.space == identity(space_of(problem))
        digest_of = release_fingerprint if self.is_fingerprint else _identity_of
        return self.problem is problem or self.digest == digest_of(problem)

    def check_known(self, problem: Problem, method: Method) -> None:
        """Refuse to go on where a change would not have been noticed."""
        unknown = {name: _users_code(method)[name] for name in self.code if not self.code[name]}
        for name, thing in (unknown if self.problem else {"problem": problem}).items():
            why = why_unknown(thing) or "it could not be inspected when the run began"
            raise Error(
                f"The run cannot be resumed, since there is no telling whether its {name} has "
                f"changed: {why}. load_run still opens it. To go on learning, begin a new run "
                "whose method has initial=run.q."
            )


def interface_of(problem: Problem) -> str | None:
    """The identity of all that a problem must keep for what was learned on it to have a meaning."""
    if isinstance(problem, Model):
        features = problem.method_settings.get("features")
    else:
        features = getattr(problem, "features", None)
    costs = getattr(problem, "costs", False)
    return identity(KIND_OF.get(type(problem)), space_of(problem), costs, features)


def code_of(method: Method) -> dict[str, str | None]:
    """The identity of a user's "rule", and of each setting that holds a function."""
    return {name: identity(thing) for name, thing in _users_code(method).items()}


def check_code(stored_code: dict[str, str | None], method: Method) -> None:
    """Refuse a rule or a function that is known to differ."""
    now = code_of(method) if stored_code else {}
    for name, digest in stored_code.items():
        if digest is not None and digest != now.get(name):
            raise Error(
                f"The {name} of {method.name} has changed since it was saved: its code, or a value "
                f"that its code reads, is not the same. {_AFRESH}"
            )


def holds_function(value: Any) -> bool:
    """Whether a setting is, or has within it, code that no file can hold."""
    if isinstance(value, Policy):
        return False
    if isinstance(value, Method):  # that of a learned policy
        return bool(_users_code(value))
    if type(value) in KIND_OF:
        value = fields_of(value)
    if isinstance(value, dict | list | tuple):
        return any(map(holds_function, value.values() if isinstance(value, dict) else value))
    return callable(value) and value not in KIND_OF


def _identity_of(problem: Problem) -> str | None:
    """Without its name, which decides nothing, or its discount, since a run keeps its own."""
    nameless = object.__new__(type(problem))
    vars(nameless).update(vars(problem), name="", gamma=1.0)
    return identity(nameless)


def _users_code(method: Method) -> dict[str, Any]:
    functions = {name: it for name, it in method.settings().items() if holds_function(it)}
    return functions if is_builtin(type(method)) else {"rule": type(method), **functions}
