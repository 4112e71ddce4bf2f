"""The names under which this version stores things. Run as a script, it pins today's."""

import json
from functools import cache
from pathlib import Path

import stored_cases as cases

import tdlab
from tdlab.base.stored import BY_KIND, KIND_OF, VERSION, fields_of, parameters

PINNED = Path(__file__).parents[1] / "saved" / f"names-{VERSION}.json"
ADVICE = f"""
Stored data uses these names, so they cannot just go. Either put them back, or raise VERSION in
base/stored.py, add a step to training/storage/migrations.py that renames or drops them, and pin
the new version's names with: PYTHONPATH=tests python tests/training/storage/{Path(__file__).name}
"""


@cache
def names():
    """Each kind's fields, and the state of a run of each kind of learner."""
    for name in tdlab.__all__:
        getattr(tdlab, name)
    tdlab.to_gymnasium(cases.lake())  # Gymnasium's kinds are declared on first use
    found = {
        kind: list(parameters(cls)) if isinstance(cls, type) else []
        for kind, cls in sorted(BY_KIND.items())
    }
    for name in sorted(cases.RUNS):
        snapshot = fields_of(cases.run(name))["snapshot"]
        found[f"the state of the run {name!r}"] = sorted(snapshot.values | snapshot.buffers)
    return found


def test_no_stored_name_is_lost():
    assert PINNED.exists(), f"Version {VERSION} has no pinned names yet.{ADVICE}"
    today, lost = names(), []
    for what, pinned in json.loads(PINNED.read_text()).items():
        lost += [what] if what not in today else []
        lost += [
            f"{name} in {what}" for name in pinned.split() if name not in today.get(what, name)
        ]
    assert not lost, f"Gone: {', '.join(lost)}.{ADVICE}"


def test_no_two_classes_share_a_kind():
    names()
    assert not [thing for thing, kind in KIND_OF.items() if BY_KIND[kind] is not thing]


if __name__ == "__main__":
    text = json.dumps({what: " ".join(found) for what, found in names().items()}, indent=0)
    PINNED.write_text(text + "\n")
