"""Saving a trained recommender, and loading it to score with or to train further."""

from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from abm.errors import InputError
from abm.recommenders.base import Recommender
from abm.recommenders.kinds import LEARNED, build_recommender
from abm.settings.recommender import RecommenderSettings
from abm.storage.archive import read_archive, write_archive

VERSION = 1


def save_recommender(recommender: Recommender, path: str | PathLike[str]) -> None:
    """Write a built-in recommender's settings, weights and optimizer state."""
    own = type(recommender)
    kinds = [kind for kind, home in LEARNED.items() if home == f"{own.__module__}:{own.__name__}"]
    if not kinds:
        raise InputError(
            f"{own.__name__} is not a built-in recommender, and a saved file holds no code. "
            "Store its state() yourself, or save the whole model with model.save."
        )
    settings = {**vars(recommender.settings), "kind": kinds[0]}
    stored = {"settings": settings, "state": recommender.state()}
    write_archive(Path(path), stored, kind="recommender", version=VERSION)


def load_recommender(path: str | PathLike[str]) -> Recommender:
    """The recommender that `save_recommender` wrote. Its next fit goes on exactly as the original's would."""
    stored = read_archive(Path(path), kind="recommender", version=VERSION)
    damaged = InputError(f"{path} is damaged: it does not hold a whole recommender.")
    if not all(isinstance(stored.get(part), dict) for part in ("settings", "state")):
        raise damaged
    try:
        settings = RecommenderSettings(**stored["settings"])
    except ValidationError as error:
        key = error.errors()[0]["loc"][0]
        raise InputError(
            f"{path} has a value of recommender.{key} that this version does not know. Upgrade DualDrift."
        ) from None
    recommender = build_recommender(settings)
    if stored["state"].keys() != recommender.state().keys():
        raise damaged
    recommender.restore(stored["state"])
    return recommender
