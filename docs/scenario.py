"""Writes scenario.md from the settings themselves: `python docs/scenario.py`. A test keeps the two equal."""

from pathlib import Path

from abm.mechanisms.groups import OWN_VALUE
from abm.run.scenario import Scenario
from abm.scenarios.study.plan import Plan
from abm.settings.explain import allowed, fields
from abm.settings.scope import changeable
from abm.settings.wording import describe

INTRODUCTION = """\
# Scenario reference

A scenario is a TOML file, or the arguments of `abm.Scenario`. Every key has a default, so an empty file is
one run of Lin et al.'s synthetic setting. `python docs/scenario.py` writes this page from the code.

- `[policy]` with `beta = 2` under it, `policy.beta = 2` and `"policy.beta" = 2` are the same key.
- `"off"` unsets an optional key. From Python, so does `None`.
- A path in a file is relative to that file, and one in `--set` to the working directory.
- Later wins: the file, `--set`, the sweep, the arm. `--set` on a swept key is an error.
- `NAME` is a name of yours, and `N` a place in a list, counted from 0. A group's name holds no dot.
- An intervention can change the keys marked *live*.
"""


def row(key, field, live):
    default = "required" if field.is_required() else ""
    if not field.default_factory and not field.is_required() and field.default != ():
        default = f"`{describe(field.default)}`"
    meaning = " ".join((field.description or "").split())
    return f"| `{key}` | {default} | {allowed(field)}{'; *live*' * live} | {meaning} |"


def table_of(key):
    stem, dot, _ = key.partition(".")
    return f"`{stem}`" if dot or stem == "interventions" else "A run"


def page():
    keys = type(Scenario())
    rows = [
        (table_of(key), row(key, field, changeable(keys, key)))
        for key, field in fields(keys)
        if field.description != OWN_VALUE
    ]
    rows += [("A study", row(key, field, False)) for key, field in fields(Plan) if ".N." not in key]
    parts = [INTRODUCTION]
    for title in dict.fromkeys(table for table, _ in rows):
        lines = "\n".join(line for table, line in rows if table == title)
        parts.append(
            f"## {title}\n\n| key | default | takes | meaning |\n| --- | --- | --- | --- |\n{lines}\n"
        )
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
