"""Deciding which of a result folder's runs a study may keep.

A study's identity covers its settings and input files. What a user's own Python code does cannot be read
off it, but runs are deterministic: making a stored run again shows whether the code still gives it.
"""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc

from abm.arrays import State
from abm.errors import Damaged, InputError
from abm.measures.descriptions import CORE_MEASURES, RESERVED_MEASURES, family
from abm.measures.snapshots import AGENT_SCHEMA
from abm.scenarios.running.corrections import CORRECTIONS, corrections_of
from abm.scenarios.running.identity import identities
from abm.scenarios.running.job import Outcome
from abm.scenarios.running.sources import own_code
from abm.scenarios.study.design import Design
from abm.settings.code import code_in
from abm.storage.files import is_empty
from abm.storage.results import Store, agent_table, run_numbers


def refusal(store: Store, design: Design, manifest: State) -> str | None:
    """Why this study cannot be stored here, if it cannot."""
    if is_empty(store.folder):
        return None
    if not store.folder.is_dir():
        return "cannot be used as a folder"
    try:
        earlier = store.manifest()
    except Damaged:
        store.expect(manifest)
        try:
            for name in store.finished():
                store.get(name, "stamp")
        except InputError:
            return "has a damaged manifest.json, and its runs do not show that they belong to this study"
        return None
    except InputError:
        return "holds files that are not a study of this version"
    has_work = store.finished() or store.under_way() - earlier["failures"].keys()
    if not has_work or _same_study(store, earlier, design, manifest, corrected=True):
        return None
    if earlier["format_version"] <= 3 and _same_study(store, earlier, design, manifest, corrected=False):
        names = dict.fromkeys(name for cell in design._cells for name in corrections_of(cell.scenario))
        causes = ", and ".join(CORRECTIONS[name].says for name in names)
        return f"holds this study from an earlier version, whose numbers have since been corrected ({causes})"
    return "holds a different study (see its scenario.toml)"


def _same_study(store: Store, earlier: State, design: Design, manifest: State, *, corrected: bool) -> bool:
    code = design._code()
    checksums = {Path(path): value for path, value in manifest["checksums"].items()}
    if earlier["format_version"] > 1 or not code:
        identity = manifest["identity"] if corrected else identities(design, checksums, corrected=False)[0]
        return bool(earlier["identity"] == identity)
    # Format 1 hashed the code's fingerprints too, and its scenario.toml has them.
    try:
        marks = code_in(tomllib.loads(store.scenario()))
        labels = {id(each): marks[key]["fingerprint"] for key, each in code.items()}
    except (KeyError, tomllib.TOMLDecodeError):
        return False
    identity, _ = identities(design, checksums, lambda each: labels[id(each)], corrected=corrected)
    return bool(earlier["identity"] == identity)


def with_own_code(design: Design, names: Iterable[str]) -> list[list[str]]:
    """Those of these runs that use the user's code, in one list for each arm and each choice of code."""
    cells = design._cells
    choices = dict[int, tuple[int, ...]]()
    found: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for name in sorted(names, key=run_numbers):
        number, _ = run_numbers(name)
        if number not in choices and number < len(cells):
            choices[number] = tuple(map(id, own_code(cells[number].scenario).values()))
        if choices.get(number):
            found.setdefault((cells[number].arm, choices[number]), []).append(name)
    return list(found.values())


def nearly_equal(old: Any, new: Any) -> bool:
    """Equal but for rounding, which another release may do differently."""
    return np.shape(old) == np.shape(new) and np.allclose(old, new, rtol=1e-9, atol=1e-9, equal_nan=True)


def _same_agents(old: Any, new: Any) -> bool:
    exact = [name for name in AGENT_SCHEMA.names if name != "vector"]
    vectors = (pc.list_flatten(each["vector"]).to_numpy() for each in (old, new))
    return old.select(exact).equals(new.select(exact)) and nearly_equal(*vectors)


def _is_newer(column: str) -> bool:
    return family(column) in CORE_MEASURES.keys() - RESERVED_MEASURES.keys()


def check_same(store: Store, name: str, outcome: Outcome) -> None:
    """Refuse the folder unless `outcome`, a stored run made again, equals that run."""
    if isinstance(outcome, str):
        cause = f"it now fails: {outcome.rstrip('.')}"
    else:
        old = store.get(name, "summary")
        new = outcome["summary"]
        # A later release may record more of the stock measures.
        columns = [
            n for n, name in enumerate(new["columns"]) if name in old["columns"] or not _is_newer(name)
        ]
        if (
            old["columns"] == [new["columns"][n] for n in columns]
            and nearly_equal(old["values"], new["values"][:, columns])
            and _same_agents(store.get(name, "agents"), agent_table(outcome["agents"]))
        ):
            return
        cause = "it gives other numbers. Your code, a value that it reads or a package has changed"
    raise InputError(
        f"{store.folder} holds a different study. Run {name} was made again as a check, and {cause}. "
        "The folder was left as it is: choose another one, or delete it."
    )
