"""The compiled loss against its statement in PyTorch, and the replay against the simulator."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import abm
from abm.fitting import fitted_log
from abm.fitting.chain import Chain
from abm.fitting.fit_keys import FITTABLE
from abm.fitting.fitted_log import Log
from abm.fitting.future import Future, clustered_mean
from abm.fitting.likelihood import Likelihood
from abm.fitting.parameters import MEAN, SHARPNESS, STILL, Layout, raw_values, rule_of
from abm.fitting.uncertainty import Spread
from abm.kernels.fit import replay
from abm.kernels.visits.impacts import impact
from abm.platform.agent import parts_of
from tests.abm import plain

RESPONSES = ["likes", "scan", "logit", "cascade", "clicks", "none"]
RULES = [
    *FITTABLE.values(),
    {"users.impact": "affine", "users.dislike_weight": -0.5, "creators.dislike_weight": 0.3},
    {"users.impact": "feedback"},
    {"creators.stubbornness": 2},
]


def rules_of(keys):
    scenario = abm.Scenario().with_settings(keys)
    return rule_of(scenario.users), rule_of(scenario.creators)


def random_case(seed, dimensions=3, responses="likes", visits=45):
    """Users make several visits in one round, or none, and meet some creators twice."""
    rng = np.random.default_rng(seed)
    visit, positions = np.divmod(np.arange(3 * visits), 3)
    users, rounds = rng.integers(0, [[9], [7]], (2, visits))[:, visit]
    consumed = {"scan": rng.random(len(visit)) < 0.7, "clicks": rng.random(len(visit))}.get(responses)
    if responses in ("logit", "cascade"):
        consumed = positions == rng.integers(0, 4, visits)[visit]
    liked = (rng.random(len(visit)) < 0.6) | (responses in ("cascade", "none"))
    if responses == "clicks":
        consumed[liked] = 1
    elif consumed is not None:
        liked &= consumed
    creators = rng.integers(0, 5, len(visit))
    log = Log.of(
        users, creators, rounds, liked, responses, visits=visit, positions=positions, consumed=consumed
    )
    layout = Layout(log.user_count, log.creator_count, dimensions, 3)
    at = 0.6 * rng.normal(size=layout.size)
    starts = layout.part(at, "starts")
    starts /= np.linalg.norm(starts, axis=1, keepdims=True)
    at[:3] = raw_values([*rng.uniform(-0.05, 0.3, 2), rng.uniform(1, 4)])
    return log, layout, at


@pytest.mark.torch
@pytest.mark.parametrize("responses", RESPONSES)
@given(
    st.integers(0, 10**6),
    st.sampled_from([2, 5, 16]),
    st.sampled_from(RULES),
    st.integers(0, 2),
    st.booleans(),
)
def test_the_compiled_gradient_is_autograds(responses, seed, dimensions, keys, still_side, many_creators):
    from abm.fitting.statement import Statement

    rules = tuple(STILL[0] if side == still_side else rule for side, rule in enumerate(rules_of(keys)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitted_log, "FIRST_ROUNDS", 3)
        patch.setattr(fitted_log, "_ROWS_IN_A_BLOCK", 8)
        patch.setattr(fitted_log, "MOST_CANDIDATES", 2 if many_creators else 100)
        log, layout, at = random_case(seed, dimensions, responses)
        readings = [*log.readings(), log.without_exposures()]
        log = readings[seed % len(readings)]
        compiled, stated = (kind(log, rules, layout).gradient(at) for kind in (Likelihood, Statement))
    np.testing.assert_allclose(compiled, stated, rtol=2e-3, atol=2e-3)


@pytest.mark.torch
@pytest.mark.parametrize("responses", RESPONSES)
def test_the_rows_losses_add_up_to_the_stated_loss(responses):
    import torch

    from abm.fitting.statement import Statement

    log, layout, at = random_case(4, responses=responses)
    at[:3] = raw_values([0.1, 0.1, 3])
    parts = log.without_exposures(), rules_of({}), layout
    stated = Statement(*parts).loss(torch.tensor(at)).item() - layout.precisions() @ at**2 / 2
    assert Likelihood(*parts).losses(at).sum() == pytest.approx(stated, rel=1e-5)


# A jump is smoothed in a fit. A stubborn creator also moves with no audience, which a log need not show.
@pytest.mark.parametrize(
    "keys",
    [
        {},
        FITTABLE["persuasion"],
        FITTABLE["reinforcement"],
        FITTABLE["anchored"],
        {"users.impact": "feedback"},
        {"policy.slate": 3, "users.attention": 0.7},
        {"policy.slate": 3, "users.choice": "cascade"},
    ],
    ids=str,
)
def test_replaying_a_runs_impressions_ends_where_the_run_did(keys):
    keys = {"creators.impact": "inner_product"} | keys
    sizes = {"users.count": 12, "creators.count": 4, "users.rate": 0.2, "dimensions": 3, "duration": 15}
    model = abm.Model(abm.Scenario().with_settings(keys | sizes | {"record.impressions": True}))
    starts = np.r_[model.tastes, model.styles]
    model.run()
    rows = model.impressions()
    columns = (rows[name].astype(int).to_numpy() for name in ("user", "creator", "time", "liked"))
    log = Log.of(*columns, "scan", consumed=rows["consumed"].to_numpy())
    layout = Layout(12, 4, 3, 1)
    at = np.zeros(layout.size)
    at[:3] = raw_values([0.2, 0.1, 1])
    layout.part(at, "starts")[:] = starts
    ends = Likelihood(log, rules_of(keys), layout).ends(at)
    np.testing.assert_allclose(ends, np.r_[model.tastes, model.styles], atol=1e-4)
    assert np.abs(ends - starts).max() > 0.1


def test_the_chance_of_a_like_is_the_simulators():
    log, layout, at = random_case(2)
    layout.part(at, "trend")[:] = layout.part(at, "shifts")[:] = 0
    likelihood, starts = Likelihood(log, STILL, layout), layout.part(at, "starts")
    affinities = (starts[log.users] * starts[log.user_count + log.creators]).sum(1)
    offsets = (
        likelihood.effects(at, "leniency")[log.users] + likelihood.effects(at, "popularity")[log.creators]
    )
    expected = expit(np.exp(at[SHARPNESS]) * affinities + at[MEAN] + offsets)
    np.testing.assert_allclose(likelihood.chances(at), expected, atol=1e-5)


@pytest.mark.parametrize("keys", [{}, FITTABLE["reinforcement"]], ids=str)
def test_a_prediction_sees_no_held_out_like(keys):
    log, layout, at = random_case(3)
    future = Future(log, 0.4)
    flipped = log.liked.copy()
    flipped[future.later] = 1 - flipped[future.later]
    other = Future(replace(log, liked=flipped), 0.4)
    chances = [
        np.exp(-each.losses(rules_of(keys), layout, [at, at])[future.later]) for each in (future, other)
    ]
    np.testing.assert_allclose(chances[0] + chances[1], 1)


def test_a_chain_draws_a_mean_and_a_direction_as_their_exact_distributions():
    """All is held but the mean log-odds and one user's taste, whose distribution a grid gives."""
    log, layout, at = random_case(6, dimensions=2)
    likelihood = Likelihood(log.without_exposures(), STILL, layout)
    first = layout.slices["starts"].start
    held = {place: at[place] for place in range(layout.size) if place not in (MEAN, first, first + 1)}
    chain = Chain(likelihood, at, held, 0)
    chain.settle(400)
    drawn = np.array([point[[MEAN, first, first + 1]] for point in chain.draws(12_000, 1)])

    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    grid = np.array(
        [[mean, np.cos(angle), np.sin(angle)] for mean in np.linspace(-2, 3, 50) for angle in angles]
    )
    losses = []
    for point in grid:
        at[[MEAN, first, first + 1]] = point
        losses.append(likelihood.losses(at).sum() + layout.precisions()[MEAN] * point[0] ** 2 / 2)
    weights = np.exp(min(losses) - np.array(losses))
    means = np.average(grid, 0, weights)
    deviations = np.sqrt(np.average((grid - means) ** 2, 0, weights))
    assert (abs(drawn.mean(0) - means) < 0.15 * deviations).all()
    np.testing.assert_allclose(drawn.std(0), deviations, rtol=0.12)


def test_an_interval_from_a_slow_chain_still_covers():
    rng = np.random.default_rng(0)
    steps = rng.normal(size=(300, 2000))
    for step in range(1, len(steps)):
        steps[step] = 0.97 * steps[step - 1] + np.sqrt(1 - 0.97**2) * steps[step]
    centre, reach = Spread.of(steps)
    truth = rng.normal(size=2000)
    assert (abs(truth - centre) < reach).mean() > 0.92 > (abs(truth - centre) < 1.96 * steps.std(0)).mean()


def test_the_clustered_interval_covers_where_users_and_creators_share_errors():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(300):
        users, creators = rng.integers(0, 40, (2, 1000))
        values = rng.normal(size=40)[users] + rng.normal(size=40)[creators] + rng.normal(size=1000)
        _, low, high = clustered_mean(values, users, creators)
        covered += low < 0 < high
    assert 276 <= covered <= 297


@pytest.mark.parametrize("name", ["inner_product", "sign", "affine", "constant", "bounded", "feedback"])
@pytest.mark.parametrize("weight", [1, -0.3])
def test_the_shared_impact_is_the_plain_one_at_its_jumps_and_smoothed_away_from_them(name, weight):
    keys = {"impact": name, "dislike_weight": weight, "confidence": 0.4, "rejection": -0.5}
    model = abm.Model(abm.Scenario(users=keys | {"impact_sign": 0.2, "impact_slope": 0.9}))
    settings, rule = model.settings.users, parts_of(model.platform).behaviour.arrays.user_rules[0]
    for affinity, liked in itertools.product((-0.9, -0.5, -0.25, 0, 0.4, 0.8), (False, True)):
        expected = plain.pull(affinity, liked, settings)
        assert impact(rule, affinity, liked) == expected
        if affinity not in (-0.5, 0, 0.4):
            smoothed, _ = replay._impact(rule_of(settings), affinity, float(liked))
            assert smoothed == pytest.approx(expected)
