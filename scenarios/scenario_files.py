"""Scenario files: finding them, reading them, and applying `--set`."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from abm.errors import InputError, suggestion
from abm.run.plugins import load_plugin
from abm.run.scenario import Scenario, scenario_class
from abm.scenarios.bundle import bundled, bundled_components
from abm.scenarios.study.plan import Plan, arm_addressed
from abm.scenarios.study.theory_tables import as_tables
from abm.settings.base import OFF
from abm.settings.explain import field_of, options
from abm.settings.keys import assign, flatten
from abm.settings.plugin_keys import REGISTERED
from abm.settings.position_keys import TABLE_KEYS, is_csv

_LARGEST = 20_000_000


def locate(name: str | Path) -> Path:
    """A file of that name, or else the bundled scenario."""
    if Path(name).is_file():
        return Path(name)
    if str(name) in bundled():
        return bundled()[str(name)]
    if (Path(name) / "scenario.toml").is_file():
        raise InputError(f"{name} is a folder. Its scenario is {Path(name) / 'scenario.toml'}.")
    choices = [*bundled(), *map(str, Path(name).parent.glob("*.toml"))]
    raise InputError(f"{name} is neither a file nor a bundled scenario. {suggestion(str(name), choices)}")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        size = path.stat().st_size
        if size > _LARGEST:
            raise InputError(f"{path} has {size / 1e6:,.0f} MB, and a scenario may have {_LARGEST / 1e6:g}.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        about_escapes = any(word in str(error) for word in ("\\", "hex", "Escaped"))
        hint = " Write a path with / or in 'single quotes'." if about_escapes else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from error


def split(tree: Mapping[str, Any], folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A file's scenario keys, flat, and its study keys, with paths made relative to `folder`."""
    plan = {name: value for name, value in tree.items() if name in Plan.model_fields}
    settings: dict[str, Any] = {}
    change(settings, plan, flatten({name: value for name, value in tree.items() if name not in plan}))
    _load_bundled(settings.get("components"))
    keys = scenario_class(settings.get("components", ()))
    tables = map(_table, (*_table(plan.get("arms")).values(), plan.get("trial")))
    theories = [(plan["theories"], name) for name in _table(plan.get("theories"))]
    for owner, name in [*((arm, "set") for arm in tables), (plan, "sweep"), *theories]:
        if isinstance(owner.get(name), dict):
            owner[name] = _anchored(flatten(owner[name]), folder, keys)
    return _anchored(settings, folder, keys), plan


def change(settings: dict[str, Any], plan: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Apply dotted keys, each to the scenario or the study."""
    for key, value in changes.items():
        stem, _, rest = key.partition(".")
        if stem == "arms" and rest:
            arm, inner = arm_addressed(_table(plan.get("arms")), key)
            assign(plan["arms"][arm], inner, value)
        elif stem == "sweep" and rest:
            plan["sweep"] = flatten(_table(plan.get("sweep"))) | {rest: value}
        elif key.startswith(("search.ranges.", "calibrate.ranges.", "robustness.ranges.")):
            plan[stem] = table = _table(plan.get(stem))
            table["ranges"] = flatten(_table(table.get("ranges"))) | {rest.partition(".")[2]: value}
        elif stem == "robustness" and rest:
            plan[stem] = _table(plan.get(stem)) | {rest: value}
        elif stem == "theories" and rest:
            name, _, inner = rest.partition(".")
            plan["theories"] = theories = as_tables(plan.get("theories"))
            theories[name] = theories.get(name, {}) | {inner: value} if inner else value
        elif stem == "theories":
            plan["theories"] = value
        elif stem in Plan.model_fields:
            assign(plan, key, value)
        else:
            nearest = difflib.get_close_matches(stem, [*Scenario.model_fields, *Plan.model_fields], n=1)
            if nearest and nearest[0] in Plan.model_fields and "components" not in settings:
                raise InputError(f"There is no setting {stem!r}. Did you mean {nearest[0]!r}?")
            settings.pop(key, None)
            settings[key] = value


def _load_bundled(components: Any) -> None:
    """Only the package's own files are run. A plug-in of the user's that has such a name stays in force."""
    for name, path in bundled_components().items():
        if isinstance(components, list) and name in components and name not in REGISTERED["component"]:
            load_plugin(path)


def _table(value: Any) -> dict[str, Any]:
    """Anything else is left for validation to explain."""
    return value if isinstance(value, dict) else {}


def _anchored(flat: dict[str, Any], folder: Path, keys: type[Scenario]) -> dict[str, Any]:
    def anchor(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [anchor(key, each) for each in value]
        if not isinstance(value, str) or value == OFF or (key in TABLE_KEYS and is_csv(value)):
            return value
        if any(character < " " for character in value):
            raise InputError(f"{key} = {value!r}: TOML read a \\ as an escape. Write the path with /.")
        return (folder / os.path.expanduser(value.replace("\\", "/"))).resolve()  # noqa: PTH111

    fields = {key: field_of(keys, key) for key in flat}
    paths = [key for key, field in fields.items() if field and Path in options(field.annotation)]
    return flat | {key: anchor(key, flat[key]) for key in paths}
