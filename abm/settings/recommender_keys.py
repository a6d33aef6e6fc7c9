"""The `recommender` keys of a scenario."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from abm.settings.plugin_keys import PluginSettings, registered_name, stock_or_registered
from abm.settings.scope import FOR_ALL

SCHEDULE = ("retrain_every", "window", "warm_up")
"""The keys that belong to the platform's loop, not to one recommender."""
_PRESETS = {"protective": {"l2": 0.01, "initial_spread": 0.002}}


class RecommenderSettings(PluginSettings):
    """What gives the platform its scores."""

    role: ClassVar[str] = "recommender"

    kind: (
        Literal["oracle", "popularity", "item_knn", "two_tower", "bpr", "apr", "pamacf", "denoised_bpr"]
        | type[Any]
    ) = "oracle"
    """`oracle` knows the true affinities; the others learn from feedback. It can also be a plug-in's name or,
    from Python, a subclass of `abm.Recommender`."""
    scaling: Literal["norms", "scores"] = "norms"
    """How learned scores are brought into [−1, 1]: by the embeddings' norms, or by each user's scores alone,
    so that equal scores give equal feeds. A recommender without embeddings always gets the second."""
    retrain_every: float | None = Field(10, gt=0, json_schema_extra=FOR_ALL)
    """Time between retrainings. `"off"` keeps the first fit."""
    window: float = Field(100, gt=0, json_schema_extra=FOR_ALL)
    """How long feedback stays in the log."""
    warm_up: int = Field(100, ge=1, le=10_000, json_schema_extra=FOR_ALL)
    """Uniform impressions per user that fill the first log when there is no data. They move nobody."""
    width: int | None = Field(None, ge=1, le=1024)
    """Length of a learned vector. Unset, 16 for `two_tower` and 64 for the others. Changing it starts
    the model afresh."""
    epochs: int | None = Field(None, ge=1)
    """Length of the first fit. Unset, the kind chooses."""
    retrain_epochs: int | None = Field(None, ge=1)
    """Length of each retraining. Unset, the kind chooses."""
    learning_rate: float | None = Field(None, gt=0)
    """Adam's step size. Unset, the kind chooses."""
    negatives: float | None = Field(None, ge=0, le=1000)
    """For `two_tower`: the weight, per like, of an unseen creator drawn as a dislike. Unset, it is 1 for a
    user with no dislikes and fades to 0 at one dislike in five. Set it if users chose what to rate."""
    neighbours: int = Field(100, ge=1, le=10_000)
    """For `item_knn`: how many of a creator's most similar creators count."""
    preset: Literal["protective"] | None = None
    """For `bpr` and its variants: `protective` gives `l2` 0.01 and `initial_spread` 0.002, unless you change
    those. It makes fake accounts less effective on large, sparse logs."""
    backbone: Literal["mf", "lightgcn"] = "mf"
    """For `bpr` and its variants, as are the keys below: plain matrix factorization, or its vectors
    smoothed over the graph of likes."""
    layers: int = Field(2, ge=1, le=16)
    """How many steps along the graph `lightgcn` smooths."""
    initial_spread: float = Field(0.01, gt=0, le=10)
    """The standard deviation of a fresh embedding's entries. Rarely drawn rows keep them for long, so a
    larger one adds noise to the ranking."""
    batch_size: int | None = Field(None, ge=1)
    """Triples per step. Unset, an epoch has 8 to 50 steps, by the size of the log."""
    l2: float = Field(1e-4, ge=0)
    """The weight of the L2 penalty on a triple's three vectors."""
    rho: float = Field(0.2, ge=0)
    """ρ, the size of the adversarial perturbation."""
    rho_scale: Literal["relative", "absolute"] = "relative"
    """`relative` takes ρ as a fraction of the mean user norm. `absolute` is the published form, which
    collapses if ρ is large beside that norm."""
    personalization: Literal["squared_norm", "norm"] = "squared_norm"
    """PamaCF's factor on ρ: `squared_norm` is 2·sigmoid(‖p‖²/mean‖p‖² − 1), as in its authors' code;
    `norm` is sigmoid(‖p‖/mean‖p‖ − 1), about half as large."""
    adversarial_weight: float = Field(1, ge=0)
    """λ, the weight of the perturbed loss."""
    plain_epochs: int = Field(5, ge=0)
    """Epochs of plain BPR before the perturbed loss starts."""
    drop_share: float = Field(0.1, ge=0, lt=1)
    """For `denoised_bpr`: the share of each batch, with the largest losses, that is left out as noise after
    `plain_epochs`."""
    device: str = Field("cpu", pattern=r"^(cpu|mps|(cuda|xpu)(:\d+)?)$")
    """Where PyTorch trains, such as `cuda` or `cuda:1`. Only `cpu` repeats a run bit for bit."""

    @model_validator(mode="after")
    def _apply_preset(self) -> Self:
        for key, value in _PRESETS[self.preset].items() if self.preset else ():
            if getattr(self, key) == type(self).model_fields[key].default:
                vars(self)[key] = value  # not marked as given, so that it goes when the preset does
        return self

    def of_one(self, kind: Any) -> "RecommenderSettings":
        """These settings for one kind, without the options of other plug-ins."""
        name = kind if isinstance(kind, str) else registered_name(self.role, kind)
        given = {key: value for key, value in self if key in type(self).model_fields or key == name}
        return type(self)(**given | {"kind": kind})

    @field_validator("kind", mode="wrap")
    @classmethod
    def _is_a_recommender(cls, value: Any, handler: Any, info: ValidationInfo) -> Any:
        if isinstance(value, type) and not all(hasattr(value, x) for x in ("fit", "embeddings", "restore")):
            raise ValueError("must be a recommender's name, or a subclass of abm.Recommender")
        return stock_or_registered(value, handler, info, cls)
