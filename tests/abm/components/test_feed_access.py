"""Several components that change the feed at once."""

import itertools

import numpy as np
import pytest
from pydantic import Field

import abm
from abm.storage.archive import read_archive, write_archive
from tests.abm import plain
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import FROZEN, LOGGED, MODES, assert_same_run, finished, impressions, placed, small

FRESH = np.array([0.9, -0.4, 0.0, 0.3, 1.5, -1.0, 0.2])
LOCAL = np.array([-0.5, 0.8, 0.1, 1.2, 0.0, 0.4, -0.2])


class Weights(abm.Settings):
    weight: float | None = Field(0, json_schema_extra={"who": True})
    spread: float = Field(0, json_schema_extra={"who": True})


class Fresh(abm.Component):
    """It gives its bonus once, so a fork or a checkpoint must carry it."""

    name = "fresh"
    settings: Weights
    bonus = FRESH

    def start(self):
        self.add_bonus(np.ones(len(self.creators)), weight=f"{self.name}.spread")  # the next replaces it
        self.add_bonus(self.bonus, weight=f"{self.name}.weight")
        self.diversify(weight=f"{self.name}.spread")


class Local(Fresh):
    name = "local"
    bonus = LOCAL


BOTH = {"components": [Local, Fresh], "fresh.weight": 0.7, "local.weight": 1.3}


def unchanged(candidates):
    return candidates.scores


def plain_chances(taste, styles, policy, above, bonus, spread=0.0):
    policy = policy.model_copy(update={"bridging": 1, "slate_diversity": spread})
    return plain.slot_chances(taste, styles, policy, above, bonus=bonus)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "policy",
    [{}, {"slate": 3}, {"slate": 3, "top_k": 4}, {"threshold": 0.1}, {"slate": 2, "rerankers": [unchanged]}],
)
def test_propensities_add_up_each_users_own_weights(mode, policy):
    spreads = {"fresh.spread": 0.2, "local.spread": 0.5, "policy.slate_diversity": 0.1}
    model = small(mode=mode, policy=policy | {"beta": 2}, **BOTH, **spreads, **FROZEN, **LOGGED)
    model.set({"fresh.weight": 0}, who=[0, 1])
    model.set({"local.weight": None}, who=[1, 2])
    model.set({"local.weight": 3}, who=[3])
    weights = {0: (0, 1.3), 1: (0, 0), 2: (0.7, 0), 3: (0.7, 3)}
    model.run_until(4)
    log = impressions(model)
    assert set(weights) < set(log["user"])
    for (_, user), slate in log.groupby(["time", "user"]):
        bonus = np.dot(weights.get(user, (0.7, 1.3)), [FRESH, LOCAL])
        shown, given = slate["creator"].tolist(), (model.tastes[user], model.styles, model.settings.policy)
        chances = [plain_chances(*given, shown[:r], bonus, 0.8)[i] for r, i in enumerate(shown)]
        np.testing.assert_allclose(slate["propensity"], chances, rtol=1e-9)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("policy", [{}, {"top_k": 4}, {"rerankers": [unchanged]}])
def test_creators_are_drawn_with_the_stated_and_plain_chances(mode, policy):
    styles = plain.unit(np.random.default_rng(4).normal(size=(7, 3)))
    model = placed(
        np.tile(styles[0], (3000, 1)), styles, mode=mode, policy=policy, **BOTH, **FROZEN, **LOGGED
    )
    model.set({"fresh.weight": 0.1}, who=list(range(1500)))
    model.run_until(2)
    log = impressions(model)
    for first, weight in ((0, 0.1), (1500, 0.7)):
        expected = plain_chances(styles[0], styles, model.settings.policy, (), weight * FRESH + 1.3 * LOCAL)
        np.testing.assert_allclose(model.platform.probabilities(model.user(first)), expected, rtol=1e-9)
        shown = log["creator"][log["user"].between(first, first + 1499)]
        assert_drawn_from(np.bincount(shown, minlength=7), expected, len(shown), str(weight))


def test_whole_slates_come_with_their_plain_frequencies():
    styles, users = plain.unit(np.random.default_rng(5).normal(size=(7, 3))), 6000
    keys = BOTH | {"policy.slate": 2, "fresh.spread": 0.3, "local.spread": 0.4}
    model = placed(np.tile(styles[0], (users, 1)), styles, **keys, **FROZEN, **LOGGED)
    model.step()
    given, bonus = (styles[0], styles, model.settings.policy), 0.7 * FRESH + 1.3 * LOCAL
    expected = [
        plain_chances(*given, (), bonus)[top] * plain_chances(*given, (top,), bonus, 0.7)[second]
        for top, second in itertools.product(range(7), repeat=2)
    ]
    drawn = impressions(model)["creator"].to_numpy().reshape(users, 2) @ [7, 1]
    assert_drawn_from(np.bincount(drawn, minlength=49), np.array(expected), users, "slates")


def test_a_bonus_of_ones_own_multiplies_the_odds_that_bridging_gives():
    model = small(components=[Fresh], policy={"bridging": 2, "beta": 1.5}, **FROZEN)
    model.run_until(5)
    rows = np.arange(12)
    bridged = model.platform.probabilities(rows)
    assert not np.allclose(
        bridged[0], plain.probabilities(model.tastes[0], model.styles, model.settings.policy)
    )
    model.set({"fresh.weight": 0.7})
    odds = bridged * np.exp(1.5 * 0.7 * FRESH)
    np.testing.assert_allclose(model.platform.probabilities(rows), odds / odds.sum(1, keepdims=True))


@pytest.mark.parametrize("mode", MODES)
def test_forks_checkpoints_and_the_order_of_the_components_change_nothing(mode, tmp_path):
    keys = BOTH | {"mode": mode, "local.spread": 0.4, "creators.arrival_rate": 0.5}
    keys |= {"policy": {"slate": 2, "bridging": 1, "slate_diversity": 0.2}}
    usual, stopped = finished(small(**keys)), small(**keys)
    stopped.run_until(7)
    stopped.save(tmp_path / "run")
    reordered = small(**keys | {"components": [Fresh, Local]})
    for other in (stopped.fork(), abm.Model.load(tmp_path / "run", code=[Fresh, Local]), reordered):
        assert_same_run(usual, finished(other))
    assert len(usual.styles) > 7


def test_a_checkpoint_of_format_2_keeps_its_bonus_and_its_weight_of_similarity(tmp_path):
    model = small(components=[Fresh], **{"fresh.weight": 2, "fresh.spread": 1, "policy.slate": 3})
    model.run_until(5)
    model.save(tmp_path / "new")
    contents = read_archive(tmp_path / "new", kind="checkpoint", version=4)
    feed = contents["simulation"]["feed"]
    del contents["simulation"]["period"], feed["bonuses"], feed["similarity_keys"]
    feed["keys"] = {"bonus_weight": ["fresh", "fresh.weight"], "similarity_weight": ["fresh", "fresh.spread"]}
    feed["bonus"] = np.r_[FRESH, 0, 0]
    write_archive(tmp_path / "old", contents, kind="checkpoint", version=2)
    assert_same_run(finished(abm.Model.load(tmp_path / "old", code=[Fresh])), finished(model))


@pytest.mark.parametrize("key", ["fresh.weight", "fresh.spread"])
@pytest.mark.parametrize("value", [-1, np.inf])
def test_a_weight_that_would_break_the_samplers_bound_is_refused(key, value):
    with pytest.raises(abm.InputError, match=key):
        small(components=[Fresh], **{key: value}).step()


@pytest.mark.parametrize(
    ("stock", "use", "message"),
    [
        (
            {"friends.network": "small_world"},
            lambda own: own.connect(np.array([[0, 1]]), share="friends.share"),
            "second and friends both tie users together",
        ),
        (
            {"users.follow_chance": 0.5},
            lambda own: own.show_followed(np.zeros((12, 1), int), share="policy.following"),
            "second and following both keep lists of followed creators",
        ),
        (
            {"policy.exposure_floor": 0.5},
            lambda own: own.reserve([0], [1], among=[0]),
            "second and exposure_floor both reserve slots",
        ),
    ],
)
def test_what_cannot_add_up_refuses_a_second_component_by_name(stock, use, message):
    class Second(abm.Component):
        name = "second"

        def observe(self, responses):
            use(self)

    finished(small(components=[Second]))
    with pytest.raises(abm.InputError, match=message):
        finished(small(components=[Second], **stock))
