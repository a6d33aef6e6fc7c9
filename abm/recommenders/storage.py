"""Saving a trained recommender, and loading it to score with or to train further."""

from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from abm.errors import InputError
from abm.recommenders.recommender import Recommender
from abm.recommenders.recommender_kinds import LEARNED, build_recommender
from abm.settings.code import OwnCode, stored, supplied
from abm.settings.keys import tables
from abm.settings.plugin_keys import registered_name
from abm.settings.recommender_keys import RecommenderSettings
from abm.storage.archive import read_archive, write_archive

VERSION = 2
"""Version 1 held only built-in recommenders, and is read as it is."""


def save_recommender(recommender: Recommender, path: str | PathLike[str]) -> None:
    """Write a recommender's settings and all that it has learned, with its optimizer's state."""
    own = type(recommender)
    stock = [kind for kind, home in LEARNED.items() if home == f"{own.__module__}:{own.__name__}"]
    kind = stock[0] if stock else registered_name("recommender", own) or own
    settings = tables(recommender.settings.of_one(kind), defaults=True)
    contents = {"settings": stored(settings), "state": recommender.state()}
    write_archive(Path(path), contents, kind="recommender", version=VERSION)


def load_recommender(path: str | PathLike[str], *, code: OwnCode = ()) -> Recommender:
    """The recommender that `save_recommender` wrote. Its next fit goes on exactly as the original's would.

    The file holds no code. If the class is your own, load its plug-in first, or pass it in `code`.
    """
    contents = read_archive(Path(path), kind="recommender", version=VERSION)
    damaged = InputError(f"{path} is damaged: it does not hold a whole recommender.")
    if not all(isinstance(contents.get(part), dict) for part in ("settings", "state")):
        raise damaged
    try:
        settings = RecommenderSettings(**supplied(contents["settings"], code))
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault.get("ctx", {}).get("error")
        cause = f" {reason}" if isinstance(reason, InputError) else ""
        raise InputError(
            f"{path} has a value of recommender.{fault['loc'][0]} that this version does not know. Upgrade "
            f"DualDrift, unless it is your own.{cause}"
        ) from None
    recommender = build_recommender(settings)
    if settings.kind in LEARNED and contents["state"].keys() != recommender.state().keys():
        raise damaged
    recommender.restore(contents["state"])
    return recommender
