"""Saving and opening agents."""

from typing import Any

from tdlab.base.errors import Error
from tdlab.base.stored import Fields
from tdlab.problems.gymnasium.spaces import learning_space
from tdlab.training.storage import archive, files
from tdlab.training.storage.encoding import Decoder
from tdlab.training.storage.origin import check_code, code_of
from tdlab.training.storage.records import rebuilt
from tdlab.training.task import as_method


def save(fields: Fields, path: archive.Path) -> None:
    """Write an agent, given as its stored fields."""
    code = code_of(fields["snapshot"].method)
    for name in (name for name, digest in code.items() if digest is None):
        raise Error(
            f"Cannot save the agent: there would be no telling whether its {name} had changed "
            "when it was loaded. Pickle it instead."
        )
    archive.write(path, "agent", *files.encoded(**fields, code=code))


def load(path: archive.Path, method: Any) -> Any:
    """The agent in a file. `method` supplies any function among its settings."""
    header, arrays = archive.read(path, "agent")
    with archive.refusing_damage(path, "agent"):
        decoder = Decoder(arrays, header["version"], None)
        fields = decoder.each(header["beside"])
        decoder.pairs = space = learning_space(fields["observation_space"], fields["action_space"])
        decoder.method = None if method is None else as_method(method, space)
        snapshot = files.decoded(header, decoder)
        check_code(fields.pop("code"), snapshot.method)
        # Compiled code may not trust the indices in a file.
        return rebuilt("Agent", decoder.version, fields | {"snapshot": snapshot, "checked": True})
