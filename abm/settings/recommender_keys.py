"""The `recommender` keys of a scenario."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from abm.settings.key_declaration import LIN, OWN_CODE, ZHANG, Key, Not, Sentence
from abm.settings.plugin_keys import PluginSettings, registered_name, stock_or_registered
from abm.settings.scope import FOR_ALL
from abm.settings.shared_conditions import LEARNS, UNLEARNED

SCHEDULE = ("retrain_every", "window", "warm_up")
"""The keys that belong to the platform's loop, not to one recommender."""
_PRESETS = {"protective": {"l2": 0.01, "initial_spread": 0.002}}
_KINDS_IN_WORDS = {
    ...: "the recommender is {}",
    "oracle": "the recommender knows every taste",
    "popularity": "the recommender ranks by likes alone",
    "two_tower": "a two-tower recommender learns from likes",
    "bpr": "the recommender is BPR, which learns from likes",
    "apr": "the recommender is APR, a BPR trained to resist attacks",
    "pamacf": "the recommender is PamaCF, a BPR trained to resist attacks",
    "item_knn": "the recommender shows {items} like those that a user liked",
    "denoised_bpr": "the recommender is a BPR that ignores the likes that fit worst",
}
_SCALED_BY_SCORES = (
    "Each user's scores are centred on their mean, and divided by their largest distance from it"
)
_KINDS_IN_A_METHOD = [
    Sentence("The platform scores each pair by its true affinity", "oracle", source=LIN),
    Sentence("The platform scores a {item} by its number of likes", "popularity"),
    Sentence("A two-tower model gives the scores", "two_tower", source=LIN),
    Sentence(
        "A {item}'s score is the sum of its similarities to those that the user liked, with {.neighbours} "
        "neighbours for each",
        "item_knn",
        source="Deshpande and Karypis (2004)",
    ),
    Sentence("Bayesian personalized ranking (BPR) gives the scores", "bpr", source="Rendle et al. (2009)"),
    Sentence(
        "Bayesian personalized ranking (BPR) gives the scores, and leaves out the share {.drop_share} of "
        "each batch with the largest losses",
        "denoised_bpr",
        source="Wang et al. (2021)",
    ),
    Sentence(
        "Adversarial personalized ranking (APR) gives the scores, with a {.rho_scale} perturbation of {.rho}",
        "apr",
        source="He et al. (2018)",
    ),
    Sentence(
        "PamaCF gives the scores: BPR with an adversarial perturbation sized for each user, from ρ = {.rho}",
        "pamacf",
        source=ZHANG,
    ),
    Sentence(
        "The recommender {} gives the scores",
        Not(tuple(kind for kind in _KINDS_IN_WORDS if kind is not ...)),
        source=OWN_CODE,
    ),
]


class RecommenderSettings(PluginSettings):
    """What gives the platform its scores."""

    role: ClassVar[str] = "recommender"

    kind: (
        Literal["oracle", "popularity", "item_knn", "two_tower", "bpr", "apr", "pamacf", "denoised_bpr"]
        | type[Any]
    ) = Key(
        "oracle", words="the recommender", says=_KINDS_IN_WORDS, in_opening=True, method=_KINDS_IN_A_METHOD
    )
    """`oracle` knows the true affinities; the others learn from feedback. It can also be a plug-in's name or,
    from Python, a subclass of `abm.Recommender`."""
    scaling: Literal["auto", "norms", "scores"] = Key(
        "auto",
        says={
            "scores": "scores are scaled user by user",
            "norms": "scores are scaled by the embeddings' norms",
        },
        method=[
            Sentence(_SCALED_BY_SCORES, "auto", {".kind": Not(("oracle", "two_tower"))}),
            Sentence(_SCALED_BY_SCORES, "scores", LEARNS),
            Sentence(
                "Each score is divided by the lengths of the user's embedding and of the longest {item}'s",
                "norms",
                {".kind": Not(("oracle", "two_tower", "item_knn"))},
            ),
        ],
        idle=UNLEARNED,
    )
    """How learned scores are brought into [−1, 1]. `scores` goes by each user's scores alone, so that equal
    scores give equal feeds. `auto` does too, but keeps the two-tower model's cosines. `norms` divides by the
    embeddings' lengths, if there are embeddings."""
    retrain_every: float | None = Key(
        10,
        gt=0,
        json_schema_extra=FOR_ALL,
        method=Sentence(
            "The recommender is retrained every {} units of time on the feedback of the last {.window}",
            given=LEARNS,
        ),
        idle=UNLEARNED,
    )
    """Time between retrainings. `"off"` keeps the first fit."""
    window: float = Key(100, gt=0, json_schema_extra=FOR_ALL, idle=UNLEARNED)
    """How long feedback stays in the log."""
    warm_up: int = Key(
        100,
        ge=1,
        le=10_000,
        json_schema_extra=FOR_ALL,
        method=Sentence(
            "Its first fit uses {} uniform impressions for each user, which move nobody",
            given={**LEARNS, "data.interactions": None, "data.fit": None},
        ),
        idle=UNLEARNED,
    )
    """Uniform impressions per user that fill the first log when there is no data. They move nobody."""
    width: int | None = Key(None, ge=1, le=1024, idle=UNLEARNED)
    """Length of a learned vector. Unset, 16 for `two_tower` and 64 for the others. Changing it starts
    the model afresh."""
    epochs: int | None = Key(None, ge=1, idle=UNLEARNED)
    """Length of the first fit. Unset, the kind chooses."""
    retrain_epochs: int | None = Key(None, ge=1, idle=UNLEARNED)
    """Length of each retraining. Unset, the kind chooses."""
    learning_rate: float | None = Key(None, gt=0, idle=UNLEARNED)
    """Adam's step size. Unset, the kind chooses."""
    negatives: float | None = Key(None, ge=0, le=1000, idle=UNLEARNED)
    """For `two_tower`: the weight, per like, of an unseen creator drawn as a dislike. Unset, it is 1 for a
    user with no dislikes and fades to 0 at one dislike in five. Set it if users chose what to rate."""
    neighbours: int = Key(100, ge=1, le=10_000, idle=UNLEARNED)
    """For `item_knn`: how many of a creator's most similar creators count."""
    preset: Literal["protective"] | None = Key(None, idle=UNLEARNED)
    """For `bpr` and its variants: `protective` gives `l2` 0.01 and `initial_spread` 0.002, unless you change
    those. It makes fake accounts less effective on large, sparse logs."""
    backbone: Literal["mf", "lightgcn"] = Key("mf", idle=UNLEARNED)
    """For `bpr` and its variants, as are the keys below: plain matrix factorization, or its vectors
    smoothed over the graph of likes."""
    layers: int = Key(2, ge=1, le=16, idle=UNLEARNED)
    """How many steps along the graph `lightgcn` smooths."""
    initial_spread: float = Key(0.01, gt=0, le=10, idle=UNLEARNED)
    """The standard deviation of a fresh embedding's entries. Rarely drawn rows keep them for long, so a
    larger one adds noise to the ranking."""
    batch_size: int | None = Key(None, ge=1, idle=UNLEARNED)
    """Triples per step. Unset, an epoch has 8 to 50 steps, by the size of the log."""
    l2: float = Key(1e-4, ge=0, idle=UNLEARNED)
    """The weight of the L2 penalty on a triple's three vectors."""
    rho: float = Key(0.2, ge=0, idle=UNLEARNED)
    """ρ, the size of the adversarial perturbation."""
    rho_scale: Literal["relative", "absolute"] = Key(
        "relative",
        method=Sentence(
            "The perturbation is a fraction of the mean user norm", "relative", {".kind": ("apr", "pamacf")}
        ),
        idle=UNLEARNED,
    )
    """`relative` takes ρ as a fraction of the mean user norm. `absolute` is the published form, which
    collapses if ρ is large beside that norm."""
    personalization: Literal["squared_norm", "norm"] = Key("squared_norm", idle=UNLEARNED)
    """PamaCF's factor on ρ: `squared_norm` is 2·sigmoid(‖p‖²/mean‖p‖² − 1), as in its authors' code;
    `norm` is sigmoid(‖p‖/mean‖p‖ − 1), about half as large."""
    adversarial_weight: float = Key(1, ge=0, idle=UNLEARNED)
    """λ, the weight of the perturbed loss."""
    plain_epochs: int = Key(5, ge=0, idle=UNLEARNED)
    """Epochs of plain BPR before the perturbed loss starts."""
    drop_share: float = Key(0.1, ge=0, lt=1, idle=UNLEARNED)
    """For `denoised_bpr`: the share of each batch, with the largest losses, that is left out as noise after
    `plain_epochs`."""
    device: str = Field("cpu", pattern=r"^(cpu|mps|(cuda|xpu)(:\d+)?)$")
    """Where PyTorch trains, such as `cuda` or `cuda:1`. Only `cpu` repeats a run bit for bit."""

    @model_validator(mode="after")
    def _apply_preset(self) -> Self:
        if self.preset:
            for key, value in _PRESETS[self.preset].items():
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
