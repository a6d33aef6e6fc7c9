"""The `users` and `creators` keys of a scenario."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from abm.errors import InputError
from abm.settings.base import Settings
from abm.settings.key_declaration import AGENTS, LIN, ON, OWN_CODE, Idle, Key, Not, Sentence
from abm.settings.plugin_keys import stock_names
from abm.settings.position_keys import path_or_csv
from abm.settings.shared_conditions import UNUSED_UTILITY
from abm.settings.space_keys import FLAT, ON_SPHERE

Impact = (
    Literal["inner_product", "sign", "affine", "constant", "bounded", "feedback"] | Callable[[float], float]
)

USUAL_SHARPNESS = 8
_STOCK_AGENTS = {".agent": None}
_MOVES_BY_IMPACT = {".rate": ON, ".strategy": ("follow", None)}
"""Users have no strategy."""
_FROZEN = Idle({".rate": 0}, provided={**_STOCK_AGENTS, "data.drawn": ((),), "data.calibrated": ((),)})
_UNUSED_IMPACT = (_FROZEN, Idle({".strategy": Not(("follow", None))}, provided=_STOCK_AGENTS))
_GIVEN_BY_A_FIT = Idle({"data.fit": Not(None)}, "that says who is there")
_NOT_PLACED = {"data.interactions": None, "data.fit": None, ".positions": None}
_WITHOUT_A_FILE = _NOT_PLACED | {".catalogue": None}
"""Users have no catalogue."""
_UNIFORM_ON_THE_SPHERE = Sentence(
    "There are {} {table} at the start, uniform on the sphere unless their group has a direction",
    given=_WITHOUT_A_FILE | ON_SPHERE,
    source=LIN,
    paragraph=AGENTS,
)


def _unless(impact: str) -> Idle:
    return Idle({".impact": Not(impact)}, provided=_STOCK_AGENTS)


def _impact_is(impact: Any, formula: str, source: str | None, **given: Any) -> Sentence:
    siblings = {f".{name}": wanted for name, wanted in given.items()}
    return Sentence(f"For {{table}}, {formula}", impact, _MOVES_BY_IMPACT | siblings, source)


_IMPACTS = (
    _impact_is("inner_product", "f(a) = a", LIN),
    _impact_is("sign", "f(a) = sign(a)", LIN),
    _impact_is("affine", "f(a) = {.impact_sign} · sign(a) + {.impact_slope} · a", LIN),
    _impact_is("constant", "f(a) = 1", "DeGroot"),
    _impact_is(
        "bounded", "f(a) = 1 if a ≥ {.confidence}, and 0 otherwise", "Deffuant et al.", rejection=None
    ),
    _impact_is(
        "bounded",
        "f(a) = 1 if a ≥ {.confidence}, −1 if a ≤ {.rejection}, and 0 otherwise",
        "Jager and Amblard",
        rejection=Not(None),
    ),
    _impact_is("feedback", "f is 1 for a like, and −1 × {.dislike_weight} for a dislike", None),
    _impact_is(Not(tuple(stock_names(Impact))), "f is the function {}", OWN_CODE),
)


def _impact_key(default: str, *first: Sentence) -> Any:
    method = [*first, *_IMPACTS]
    return Key(default, words="the {table}' drift rule", in_opening=True, method=method, idle=_UNUSED_IMPACT)


def check_bounds(confidence: float, rejection: float | None, prefix: str = "") -> None:
    if rejection is not None and rejection >= confidence:
        raise InputError(
            f"{prefix}rejection is {rejection:g}, and must be below confidence, which is {confidence:g}."
        )


class AgentSettings(Settings):
    """What users and creators have in common."""

    rate: float = Key(
        0.1,
        ge=0,
        le=1,
        words="the {table}' drift rate",
        says={0: "the {table} do not drift"},
        in_opening=True,
    )
    """η, how far one update moves an agent. 0 freezes it."""
    impact: Impact = _impact_key(
        "inner_product",
        Sentence(
            "A user who consumes v moves to u + η · f(a) · v, scaled to unit length, with η = {.rate}",
            ...,
            {".rate": ON, **ON_SPHERE},
            LIN,
        ),
        Sentence(
            "A user who consumes v moves by η · f(a) · (v − u), with η = {.rate}, but never past what it "
            "consumed or off the scale",
            ...,
            {".rate": ON, **FLAT},
        ),
    )
    """f(a), the pull of a partner with affinity a: a; sign(a); c₀·sign(a) + c₁·a; 1; 1 within `confidence`;
    or 1 for a like and −1 for a dislike. From Python, any function of a."""
    impact_sign: float = Key(0.5, ge=-100, le=100, idle=[*_UNUSED_IMPACT, _unless("affine")])
    """c₀ of the `affine` impact."""
    impact_slope: float = Key(0.5, ge=-100, le=100, idle=[*_UNUSED_IMPACT, _unless("affine")])
    """c₁ of the `affine` impact."""
    confidence: float = Key(0.3, ge=-1, le=1, idle=[*_UNUSED_IMPACT, _unless("bounded")])
    """Under the `bounded` impact, a partner pulls if its affinity is at least this."""
    rejection: float | None = Key(None, ge=-1, le=1, idle=[*_UNUSED_IMPACT, _unless("bounded")])
    """Under the `bounded` impact, a partner repels if its affinity is at most this. −1 is as good as off."""
    dislike_weight: float = Key(
        1,
        ge=-100,
        le=100,
        scale="what is disliked repels at 1, and attracts at −1",
        in_opening=True,
        method=Sentence(
            "Where a < 0, the {table}' f is multiplied by {}",
            Not(1),
            {**_MOVES_BY_IMPACT, ".impact": Not("feedback")},
        ),
        idle=[
            *_UNUSED_IMPACT,
            Idle(
                {".rejection": None},
                "a bounded impact is then 0 wherever a < 0",
                {**_STOCK_AGENTS, ".impact": "bounded", ".confidence": lambda bound: bound >= 0},
            ),
        ],
    )
    """Multiplies the impact where a < 0 or, under `feedback`, for a dislike. With the default impacts 1 is
    backlash, 0 indifference, and below 0 persuasion."""
    stubbornness: float = Key(
        0,
        ge=0,
        le=1000,
        in_opening=True,
        method=[
            Sentence(
                "Each step of one of the {table} also adds η · {} times its starting vector",
                given={".rate": ON, **ON_SPHERE},
                source="Friedkin and Johnsen",
            ),
            Sentence(
                "Each step of one of the {table} also adds η · {} times the way back to where it started",
                given={".rate": ON, **FLAT},
                source="Friedkin and Johnsen",
            ),
        ],
        idle=_FROZEN,
    )
    """How strongly an agent is pulled back to where it started, whenever it acts."""
    noise: float = Key(
        0,
        ge=0,
        le=100,
        words="the size of the {table}' random steps",
        method=[
            Sentence(
                "Each step of one of the {table} also adds {} · z / √d, with z standard normal in the d "
                "dimensions",
                given=ON_SPHERE,
            ),
            Sentence(
                "Each step of one of the {table} also adds {} · D · z / √(2k), with z standard normal on "
                "the k axes",
                given=FLAT,
            ),
            Sentence("The {table} do not move", 0, {".rate": 0}),
        ],
    )
    """The typical length of a random step that an agent takes whenever it acts."""
    activity: float = Key(
        1, ge=0, le=1000, method=Sentence("The {table}' activity is {} per unit of time", Not(1))
    )
    """In rounds, the chance of acting in a round. In continuous time, actions per unit of time."""
    activity_spread: float = Field(0, ge=0, le=5)
    """σ of a log-normal factor, with mean 1, on each agent's activity. From about 1 up the tail is heavy."""
    agent: type[Any] | None = None
    """From Python, a subclass of `abm.User` or `abm.Creator` with its own behaviour."""
    positions: Path | str | None = Key(None, frozen=True, method="The {table} start at the positions in {}")
    """A table that says who is there and where each starts: an `id`, perhaps a `group`, and a column for each
    of `axes`. It is a file or, from Python, a DataFrame or an array. The space is then flat."""

    _read_table = field_validator("positions", mode="before")(path_or_csv)

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        check_bounds(self.confidence, self.rejection)
        return self


class UserSettings(AgentSettings):
    """The users, who drift towards what they are shown."""

    count: int | None = Key(
        100,
        ge=1,
        le=100_000_000,
        frozen=True,
        words="the number of users",
        method=[
            _UNIFORM_ON_THE_SPHERE,
            Sentence(
                "There are {} users at the start, uniform on the scale unless their group has a mean",
                given=_WITHOUT_A_FILE | FLAT,
                paragraph=AGENTS,
            ),
            Sentence(
                "Each run draws {} users from the table of positions, with replacement, and by its weights "
                "if "
                "it has any",
                given={".positions": Not(None), **FLAT},
                paragraph=AGENTS,
            ),
        ],
        idle=_GIVEN_BY_A_FIT,
    )
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default. With a
    table of positions, each replicate draws so many from it, and by default takes each row once."""
    fixed_dimensions: int = Key(
        0,
        ge=0,
        words="the number of fixed traits",
        method=Sentence("A user's first {} coordinates never change", source=LIN),
    )
    """How many leading coordinates of a taste never change."""
    like_sharpness: float | None = Key(
        USUAL_SHARPNESS,
        ge=0,
        le=1_000_000,
        method=[
            Sentence(
                "A user likes what it consumes with the chance sigmoid({} · a + q), where q is the {item}'s "
                "quality, 0 unless set",
                Not(None),
            ),
            Sentence(
                "A user likes what it consumes with the chance sigmoid(s · a + q), where q is the {item}'s "
                "quality, and s is estimated from rows of the data file that were held out",
                None,
            ),
        ],
    )
    """A user likes what is shown with probability sigmoid(this × affinity + quality). From
    `data.interactions` the default is off, and the run then estimates it from that file."""
    satisfaction_memory: float = Field(10, ge=1, le=1_000_000)
    """About how many recent visits a user's satisfaction reflects."""
    boredom: float = Key(
        0,
        ge=0,
        le=1_000_000,
        method=[
            Sentence(
                "Boredom lowers the log-odds of a like by {} · max(0, ⟨h, v⟩), where h is a running mean of "
                "about the last {.boredom_memory} styles that the user consumed",
                given=ON_SPHERE,
            ),
            Sentence(
                "Boredom lowers the log-odds of a like by {} · max(0, h), where h is a running mean of 1 − "
                "‖v′ − "
                "v‖² / D² over about the last {.boredom_memory} positions v′ that the user consumed",
                given=FLAT,
            ),
        ],
    )
    """How much the log-odds of a like fall for a creator who is just like all that the user consumed
    lately."""
    boredom_memory: float = Key(10, ge=1, le=1_000_000, idle={".boredom": 0})
    """About how many recently consumed creators a user can be bored by."""
    choice: Literal["scan", "logit", "cascade"] = Key(
        "scan",
        words="how users choose from a slate",
        method=[
            Sentence(
                "A user consumes what slot r = 0, 1, … shows with the chance A_r, and the "
                "steps towards all that it consumed are added",
                "scan",
                {"policy.slate": Not((0, 1))},
            ),
            Sentence(
                "A user consumes one slot, with a weight of A_r · exp({.choice_sharpness} · a) for slot r "
                "= 0, 1, …, or none, with the weight of an affinity of {.outside_option} in the first slot",
                "logit",
            ),
            Sentence(
                "A user reads from the top, as far as slot r = 0, 1, … with the chance A_r, and consumes "
                "the first that it likes",
                "cascade",
            ),
        ],
    )
    """What a user consumes of a slate: each slot with a chance that falls; one slot or none, by its affinity;
    or the first that it likes, reading from the top."""
    attention_curve: Literal["geometric", "power"] = Key(
        "geometric",
        words="how attention falls down a slate",
        method=[
            Sentence(
                "The attention for slot r is A_r = {.attention}^r", "geometric", {"policy.slate": Not((0, 1))}
            ),
            Sentence(
                "The attention for slot r is A_r = (r + 1)^−{.attention_decay}",
                "power",
                {"policy.slate": Not((0, 1))},
            ),
            Sentence(
                "With one slot, the attention A_0 is 1", ..., {"policy.slate": 1, ".choice": Not("scan")}
            ),
        ],
        idle={"policy.slate": 1},
    )
    """Slot r = 0, 1, … gets the attention α^r or, under `power`, (r + 1)^−`attention_decay`."""
    attention: float = Key(
        0.8,
        ge=0,
        le=1,
        words="the attention that carries over to the next slot",
        idle=[Idle({"policy.slate": 1}), Idle({".attention_curve": "power"})],
    )
    """α, the attention that a slot gets, as a fraction of that of the slot above."""
    attention_decay: float = Key(
        0.5, ge=0, le=100, idle=[Idle({"policy.slate": 1}), Idle({".attention_curve": Not("power")})]
    )
    """For the `power` curve: how fast attention falls. At 0 all slots get the same."""
    attention_level: float = Key(
        1, ge=0, le=1000, method=Sentence("A user's attention for every slot is multiplied by {}", Not(1))
    )
    """Multiplies a user's attention for every slot."""
    attention_spread: float = Key(
        0,
        ge=0,
        le=5,
        method="Each user's attention is multiplied by its own log-normal factor, with mean 1 and σ = {}",
    )
    """σ of a log-normal factor, with mean 1, on each user's attention. Some then try one item, and a few
    all."""
    social_proof: float = Key(
        0,
        ge=0,
        le=20,
        words="the pull of an item's likes γ",
        symbol="γ",
        method=Sentence(
            "A slot's attention is multiplied by (1 + L)^{} over the slate's mean of that, where L is the "
            "item's number of likes",
            given={".choice": "scan"},
        ),
        idle=[Idle({"policy.slate": 1}), Idle({".choice": Not("scan")})],
    )
    """γ, for `scan`: how much more attention goes to the items on a slate that show more likes."""
    returns: bool = Key(
        True,
        says={False: "each user comes once"},
        method=Sentence("A user comes once, and never returns", False),
    )
    """If false, a user is inactive after its first visit. It still counts in the measures."""
    choice_sharpness: float = Key(4, ge=0, le=1_000_000, idle={".choice": Not("logit")})
    """κ, for `logit`: how strongly a user prefers the slots that suit it."""
    outside_option: float = Key(0, ge=-100, le=100, idle={".choice": Not("logit")})
    """For `logit`: the affinity at which the top slot is as attractive as consuming nothing."""


class CreatorSettings(AgentSettings):
    """The creators, who follow their audience."""

    count: int = Key(
        50,
        ge=1,
        le=10_000_000,
        frozen=True,
        words="the number of creators",
        method=[
            _UNIFORM_ON_THE_SPHERE,
            Sentence(
                "There are {} creators at the start, each at a random user's position unless its group has "
                "a mean",
                given=_WITHOUT_A_FILE | FLAT,
                paragraph=AGENTS,
            ),
        ],
        idle=[
            Idle({".positions": Not(None)}, "that says who is there"),
            Idle({".catalogue": Not(None)}, "that says who is there", {"data.interactions": None}),
            _GIVEN_BY_A_FIT,
        ],
    )
    """How many there are at the start. With data, the most active so many are kept, 2,000 by default."""
    impact: Impact = _impact_key(
        "sign",
        Sentence(
            "A creator moves to v + η · (the mean of f(a) · u over its audience), scaled to unit length, "
            "with η = {.rate}",
            ...,
            _MOVES_BY_IMPACT | ON_SPHERE,
            LIN,
        ),
        Sentence(
            "A creator moves by η · (the mean of f(a) · (u − v) over its audience), with η = {.rate}, but "
            "never off the scale",
            ...,
            _MOVES_BY_IMPACT | FLAT,
        ),
    )
    """f(a), the pull of one member of the audience. The choices are those of `users.impact`."""
    strategy: Literal["follow", "gradient", "imitate", "trial"] = Key(
        "follow",
        in_opening=True,
        method=[
            Sentence(
                "A creator steps by η = {.rate} in the direction of Σ p(1 − p) · u over all users, where p "
                "is its chance of being shown to that user under the policy in force",
                "gradient",
                {".rate": ON, **ON_SPHERE},
                "Hron et al.",
            ),
            Sentence(
                "A creator goes the share η = {.rate} of the way to the mean of the users with a > −1, each "
                "weighted by p(1 − p), where p is its chance of being shown to that user under the policy "
                "in force",
                "gradient",
                {".rate": ON, **FLAT},
                "Hron et al.",
            ),
            Sentence(
                "A creator looks at one other creator at random, and steps towards it by η = {.rate} if "
                "that one had the larger audience over about the last {.audience_memory} units of time",
                "imitate",
                {".rate": ON},
            ),
            Sentence(
                "A creator tries a random step of length η = {.rate} for {.trial_length} units of time, "
                "and keeps it only if its audience grew",
                "trial",
                {".rate": ON, **ON_SPHERE},
            ),
            Sentence(
                "A creator tries a random step of length η · D / √2, with η = {.rate}, for {.trial_length} "
                "units "
                "of time, and keeps it only if its audience grew",
                "trial",
                {".rate": ON, **FLAT},
            ),
        ],
        idle=Idle({".rate": 0, ".noise": 0}, provided=_FROZEN.provided),
    )
    """Follow the audience; climb the gradient of expected exposure; imitate a creator with a larger audience;
    or try random steps and keep those that gain."""
    audience_memory: float = Key(
        10, ge=1, le=1_000_000, idle=Idle({".strategy": Not("imitate")}, provided=_STOCK_AGENTS)
    )
    """For `imitate`: about how many recent units of time count when audiences are compared."""
    trial_length: int = Key(
        10, ge=1, le=1_000_000, idle=Idle({".strategy": Not("trial")}, provided=_STOCK_AGENTS)
    )
    """For `trial`: how many units of time a creator stays at a style before it judges it."""
    post_rate: float | None = Key(
        None,
        ge=0,
        le=500,
        words="the creators' rate of posting",
        says={
            ...: "a creator publishes {} posts in a unit of time",
            1: "a creator publishes one post in a unit of time",
            None: "each creator is one lasting item",
        },
        in_opening=True,
        method=Sentence(
            "At each whole time a creator publishes a Poisson number of posts, with mean {}. The feed "
            "ranks posts, users move towards those that they consume, and a creator adapts to the audience "
            "of all its posts",
            Not(None),
        ),
    )
    """The mean number of posts that a creator publishes in a unit of time. Once it is set, the feed ranks
    posts, and not creators."""
    boost: float = Key(
        0, ge=-1000, le=1000, says="the feed adds {} to a creator's scores", idle=UNUSED_UTILITY
    )
    """Added to a creator's utility. Aim it with `who`."""
    banned: bool = Key(False, says={True: "creators are banned"})
    """Leaves a creator out of every draw. Aim it with `who`."""
    quality: float = Field(0, ge=-100, le=100)
    """Added to the log-odds of a like, whatever the taste."""
    quality_spread: float = Key(
        0, ge=0, le=100, method="Quality is normal, with mean {.quality} and standard deviation {}"
    )
    """The standard deviation of quality between creators."""
    catalogue: Path | str | None = Key(
        None,
        frozen=True,
        words="the catalogue",
        says={...: "the creators' qualities and starting likes come from {}"},
        method=[
            Sentence(
                "The creators are those in {}, uniform on the sphere unless their group has a direction",
                given=_NOT_PLACED | ON_SPHERE,
                paragraph=AGENTS,
            ),
            Sentence(
                "The creators are those in {}, each at a random user's position unless its group has a mean",
                given=_NOT_PLACED | FLAT,
                paragraph=AGENTS,
            ),
            Sentence(
                "The catalogue, {}, adds to each creator's quality, and gives the likes L with which it "
                "starts",
                paragraph=AGENTS,
            ),
        ],
    )
    """A table with each creator's `id`, the `quality` that it adds to the other keys', and the `likes` with
    which it starts. It is a file or, from Python, a DataFrame. Not with posts."""
    fixed_catalogue: bool = Key(
        False,
        frozen=True,
        says={
            True: "every run starts with the same creators",
            False: "each run draws its own creators",
        },
        in_opening=True,
        method=Sentence(
            "Every run starts with the same creators: their styles, qualities, activities and groups are "
            "drawn once",
            True,
            paragraph=AGENTS,
        ),
    )
    """Give every replicate the creators of replicate 0: their starting styles, qualities, activities and
    groups."""

    _read_catalogue = field_validator("catalogue", mode="before")(path_or_csv)
