"""Saving and opening agents."""

from dataclasses import replace
from typing import Any

from tdlab.base.errors import Error
from tdlab.base.stored import Fields
from tdlab.problems import loading
from tdlab.problems.gymnasium.spaces import learning_space
from tdlab.problems.loading import Problem, ProblemLike
from tdlab.training.storage import archive, files
from tdlab.training.storage.encoding import Decoder
from tdlab.training.storage.origin import Origin, check_code, code_of
from tdlab.training.storage.records import rebuilt
from tdlab.training.task import MethodLike, as_method, space_of


def save(fields: Fields, path: archive.Path) -> None:
    """Write an agent, given as its stored fields. A problem is stored as its identity."""
    method, problem = fields["snapshot"].method, fields["observation_space"]
    identities = code = code_of(method)
    if isinstance(problem, Problem):
        origin = Origin.of(problem, method)
        fields = fields | {"observation_space": replace(origin, problem=origin.digest)}
        identities = code | {"problem": origin.digest}
    for name in (name for name, digest in identities.items() if digest is None):
        raise Error(
            f"Cannot save the agent: there would be no telling whether its {name} had changed "
            "when it was loaded. Pickle it instead."
        )
    archive.write(path, "agent", *files.encoded(**fields, code=code))


def load(path: archive.Path, method: MethodLike | None, problem: ProblemLike | None = None) -> Any:
    """The agent in a file. `method` supplies any function among its settings."""
    header, arrays = archive.read(path, "agent")
    loaded = None if problem is None else loading.load(problem)
    given = None if method is None else as_method(method)
    with archive.refusing_damage(path, "agent"):
        decoder = Decoder(arrays, header["version"], given, loaded)
        fields = decoder.each(header["beside"])
        if isinstance(origin := fields["observation_space"], Origin):
            if loaded is None:
                raise Error(
                    f"The agent in {path} was made for the problem {origin.name!r}, which the file "
                    "does not hold. Give it again: load_agent(path, problem)."
                )
            origin.check_problem(loaded)
            fields["observation_space"], decoder.pairs = loaded, space_of(loaded)
        elif loaded is not None:
            raise Error(f"The agent in {path} was made from two spaces, so give no problem.")
        else:
            spaces = fields["observation_space"], fields["action_space"]
            decoder.pairs = learning_space(*spaces, fields.get("state_bins"))
        snapshot = files.decoded(header, decoder)
        check_code(fields.pop("code"), snapshot.method)
        # Compiled code may not trust the indices in a file.
        return rebuilt("Agent", decoder.version, fields | {"snapshot": snapshot, "checked": True})
