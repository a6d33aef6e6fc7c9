"""The `data` keys of a scenario."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import OFF, Settings
from abm.settings.key_declaration import LIN, Idle, Key, Not, Sentence

NO_COLUMN = "-"
_READ_BY_THE_FIT = Idle({".fit": Not(None)}, "it is `abm fit` that reads the log")


class DataSettings(Settings):
    """Starting from files."""

    interactions: Path | None = Key(
        None,
        method=[
            Sentence(
                "Up to {users.count} users and {creators.count} creators start at the vectors of a "
                "two-tower model fitted to {}",
                source=LIN,
            ),
            Sentence("That fit has a bias for each agent, and each side's mean is taken out of its vectors"),
        ],
    )
    """The file of who rated, played or visited what. Without it, agents start at random."""
    start: Literal["full", "plain"] = Key(
        "full",
        words="what is kept of the data file",
        method=[
            Sentence(
                "A user's activity is in proportion to its rows in that file, and users.activity is that of "
                "the 99th percentile. A creator starts with its likes in the file. If the file has dislikes, "
                "each creator's quality is such that a feed with β = 1 would first give it its like rate "
                "there, shrunk towards the overall rate",
                "full",
                {".interactions": Not(None)},
            ),
            Sentence("The agents take only their vectors from that file", "plain", source=LIN),
        ],
        idle={".interactions": None},
    )
    """What agents take from `interactions`. With `full`, users keep their activity, creators their like rate
    and their likes, and the file decides `users.like_sharpness` and `policy.repeats`. With `plain`, they take
    only their vectors, as in Lin et al."""
    fit: Path | None = Key(
        None,
        method="The agents start where a fit to a log left them ({}). Each user keeps its activity in that "
        "log, and each creator its likes. A creator's last popularity is its quality",
    )
    """The `state.npz` that `abm fit` wrote. The run then starts where that fit's log ended."""
    drawn: tuple[Literal["users.rate", "creators.rate", "users.like_sharpness"], ...] = Key(
        (), method="Each run adds its own draw of the fit's error to {}, unless a version sets it"
    )
    """The keys to which each replicate adds its own draw of the fit's error. A key that an arm, a sweep or
    `--set` changes is taken off this list."""
    calibration: Path | None = None
    """The `calibration.json` that `abm calibrate` wrote."""
    calibrated: tuple[str, ...] = Key(
        (),
        words="the keys that are drawn from the calibration",
        method="Each run draws {} together from the settings that the calibration in {.calibration} accepted",
    )
    """The keys that each replicate draws, together, from that calibration's accepted settings. A key that an
    arm, a sweep or `--set` changes is taken off this list."""
    item_creators: Path | None = Key(None, idle=_READ_BY_THE_FIT)
    """A file that maps items to creators. Without it, each item is a creator."""
    item_creator_columns: tuple[str, str] | None = None
    """That file's item and creator columns, by name or by number from 1. By default, the header decides."""
    names: Path | None = Key(None, idle=_READ_BY_THE_FIT)
    """A file of the creators' display names."""
    name_columns: tuple[str, str] | None = None
    """That file's id and name columns, by name or by number from 1. By default, the header decides."""
    encoding: str = "utf-8"
    """The encoding of the text files, such as `latin-1`, `cp1252` or `utf-16`."""
    multiline_fields: bool | None = None
    """Whether a quoted field may span lines, in any text file. By default, unless they look like rows."""
    format: Literal["table", "adjacency"] | None = None
    """`table` has one interaction a row; `adjacency` has lines of `user item item …`. By default, the
    first lines decide."""
    separator: str | None = Field(default=None, min_length=1)
    """What stands between the interaction file's fields. `" "` is any run of spaces and tabs. By default,
    the first lines decide."""
    header: bool | None = None
    """Whether the interaction file's first row names its columns. By default, the first lines decide."""
    columns: tuple[str, ...] | None = Key(None, idle=_READ_BY_THE_FIT)
    """The user, item, rating and time columns, in that order, by name or by number from 1. The last two
    may be left off, and `"-"` skips the rating. By default, the header decides."""
    rating_scale: tuple[float, float] | None = Key(None, idle=_READ_BY_THE_FIT)
    """The lowest and the highest rating. Rows outside it, such as 0 for "not rated", are left out."""
    like_threshold: float | None = Key(None, idle=_READ_BY_THE_FIT)
    """The lowest rating that is a like. By default, 70% of the highest rating."""
    like_values: tuple[str, ...] = Key((), idle=_READ_BY_THE_FIT)
    """The values of the rating column that are likes, such as `["click", "share"]`, in place of
    `like_threshold`. Every other value must then be in one of the next two keys."""
    dislike_values: tuple[str, ...] = Key((), idle=_READ_BY_THE_FIT)
    """With `like_values`, the values that are dislikes. `""` is an empty cell."""
    neutral_values: tuple[str, ...] = Key((), idle=_READ_BY_THE_FIT)
    """The values that are neither likes nor dislikes. Their rows are left out."""
    repeats: Literal["latest", "any_like"] | None = Key(None, idle=_READ_BY_THE_FIT)
    """Which of several rows for one user and item counts: the `latest`, or with `any_like` a like if there
    is one. By default, `any_like` for 0 and 1 and for counts, and `latest` for ratings. With
    `item_creators`, `any_like` lets one liked item like its creator, where `latest` needs half."""
    time_range: tuple[str, str] | None = Key(None, idle=_READ_BY_THE_FIT)
    """The first and the last time to read, as dates such as `"2024-01-31"` or in the file's own numbers."""
    time_format: str | None = Key(None, idle=_READ_BY_THE_FIT)
    """How dates are written, such as `%d/%m/%Y`. Needed only where their order is in doubt."""
    whiten: bool = Key(
        False,
        method="The starting vectors are whitened, so that every direction has the same variance",
        idle={".interactions": None},
    )
    """Stretch the starting vectors fitted to `interactions` so that every direction has the same variance, as
    it has at random."""
    run: int | None = Key(None, ge=1, idle=_READ_BY_THE_FIT)
    """Which run of an impression log to read, counted from 1 in the file's order. By default, the first."""
    position_range: tuple[float, float] = Key((-1, 1), idle={"axes": ((),)})
    """The scale of a flat space and of its tables of positions, such as `[1, 7]`. On the sphere, that of
    exported positions."""
    user_id_column: str | None = Key(None, idle={"users.positions": None})
    """The column of `users.positions` that holds the ids, by name or by number from 1. `"-"` numbers the
    rows. By default, the header decides."""
    creator_id_column: str | None = Key(None, idle={"creators.positions": None, "creators.catalogue": None})
    """The same for `creators.positions` and `creators.catalogue`."""
    weight_column: str | None = Key(None, idle=[Idle({"users.positions": None}), Idle({"users.count": None})])
    """The column of `users.positions` by which `users.count` people are drawn, by name or by number from 1.
    `"-"` is none. By default, one with a name such as `weight`."""
    missing_answers: tuple[str, ...] = Key((), idle={"axes": ((),)})
    """The codes and words that mean "no answer" in a table of positions, such as `[-8, 88, 99]`."""
    answer_labels: tuple[str, ...] = Key((), idle={"axes": ((),)})
    """The numbers of answers that such a table gives in words: `["1 = Far left", "7 = Far right"]`."""

    @field_validator(
        "like_values", "dislike_values", "neutral_values", "missing_answers", "answer_labels", mode="before"
    )
    @classmethod
    def _read_values(cls, values: Any) -> Any:
        if isinstance(values, str):
            return [] if values == OFF else list(map(str.strip, values.split(",")))
        if isinstance(values, int | float):
            return [str(values)]
        return list(map(str, values)) if isinstance(values, list | tuple) else values

    @model_validator(mode="after")
    def _has_one_rule_for_likes(self) -> Self:
        if self.like_values and (self.like_threshold is not None or self.rating_scale):
            raise InputError("give either `like_values`, or `like_threshold` and `rating_scale`.")
        if self.dislike_values and not self.like_values:
            raise InputError("`dislike_values` needs `like_values` too.")
        return self

    @field_validator("time_range", mode="before")
    @classmethod
    def _read_dates(cls, ends: Any) -> Any:
        """TOML has dates of its own."""
        return list(map(str, ends)) if isinstance(ends, list | tuple) else ends

    @field_validator("drawn", "calibrated", mode="before")
    @classmethod
    def _read_keys(cls, keys: Any) -> Any:
        return [key.strip() for key in keys.split(",") if key != OFF] if isinstance(keys, str) else keys

    @field_validator("position_range")
    @classmethod
    def _has_a_length(cls, scale: tuple[float, float]) -> tuple[float, float]:
        if scale[0] >= scale[1]:
            raise ValueError("should be [low, high]")
        return scale

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError("should be a text encoding, such as utf-8, latin-1 or utf-16") from None
        return encoding

    @field_validator("separator")
    @classmethod
    def _read_tab(cls, separator: str | None) -> str | None:
        """A real tab is hard to type in a shell."""
        return "\t" if separator in ("tab", r"\t") else separator

    @field_validator(
        "columns",
        "item_creator_columns",
        "name_columns",
        "rating_scale",
        "position_range",
        "time_range",
        mode="before",
    )
    @classmethod
    def _read_list(cls, value: Any, info: ValidationInfo) -> Any:
        value = list(map(str.strip, value.split(","))) if isinstance(value, str) and value != OFF else value
        if info.field_name != "columns" and isinstance(value, list | tuple) and len(value) != 2:
            raise ValueError("should be a list of two")
        return value

    @field_validator("columns")
    @classmethod
    def _names_a_user_and_an_item(cls, columns: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if columns is not None and not (2 <= len(columns) <= 4 and NO_COLUMN not in columns[:2]):
            raise ValueError("should list the user and item columns, then optionally the rating and the time")
        return columns
