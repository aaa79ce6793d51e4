"""The `federation` command with one guard taken out, which the walk must notice."""

import runpy
import sys

from federation.policy import managed_fields, refusals, steps
from federation.sync.member import writer

GUARDS = {
    "own-merge": [(refusals.Refusal, "may_be_of_merge", False)],
    "sole-ownership": [(managed_fields, "_without", lambda entry, taken: entry)],
    "aliases": [
        (steps, "as_applied", lambda kind, body: body),
        (writer, "leftovers", lambda *_: []),
    ],
    "adoption-record": [(managed_fields.FieldManagers, "_recorded", lambda self: {})],
}

if __name__ == "__main__":
    for where, name, stand_in in GUARDS[sys.argv.pop(1)]:
        getattr(where, name)  # Fails if the guard has moved.
        setattr(where, name, stand_in)
    runpy.run_module("federation", run_name="__main__")
