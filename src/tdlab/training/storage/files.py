"""Where a snapshot's fields lie in a saved run or agent."""

from typing import Any

from tdlab.base.errors import Error
from tdlab.base.stored import Fields, fields_of
from tdlab.training.storage.encoding import Decoder, Encoder
from tdlab.training.storage.records import rebuilt
from tdlab.training.storage.snapshot import Snapshot

_BUFFERS = "state/"


def encoded(snapshot: Snapshot, **beside: Any) -> tuple[Fields, Fields]:
    """The header and the arrays of a snapshot, with some other fields `beside` it."""
    encoder, fields = Encoder(), fields_of(snapshot)
    values, buffers = fields.pop("values"), fields.pop("buffers")
    fields["required"] = [*values, *buffers]
    try:
        state = encoder.each(values, "value")
    except RecursionError:
        raise Error("Cannot save a rule with an attribute that holds itself. Pickle it.") from None
    header = encoder.each(fields, "setting") | {
        "state": state,
        "beside": encoder.each(beside, "beside"),
    }
    return header, encoder.arrays | {_BUFFERS + name: it for name, it in buffers.items()}


def decoded(header: Fields, decoder: Decoder) -> Snapshot:
    others = "format", "version", "state", "beside"
    fields = decoder.each({name: it for name, it in header.items() if name not in others})
    fields["values"] = decoder.each(header["state"])
    fields["buffers"] = {
        name.removeprefix(_BUFFERS): array
        for name, array in decoder.arrays.items()
        if name.startswith(_BUFFERS)
    }
    snapshot: Snapshot = rebuilt("Snapshot", decoder.version, fields)
    return snapshot
