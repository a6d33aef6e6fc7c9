"""Continuous time: Poisson processes, and the same result as one event for each visit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import settings as examples
from scipy import stats

import abm
from tests.abm import plain
from tests.abm.run.test_rounds import CREATORS, USERS, assert_at
from tests.abm.runs import CreatorSpy, Spy, exposures, finished, small


def continuous(*interventions, **settings):
    return small(*interventions, mode="continuous", **settings)


def assert_poisson(counts, mean):
    edges = np.unique(stats.poisson.ppf(np.linspace(0.05, 0.95, 10), mean))
    expected = np.diff([0, *stats.poisson.cdf(edges, mean), 1]) * len(counts)
    found = np.bincount(np.searchsorted(edges, counts), minlength=len(expected))
    assert stats.chisquare(found, expected).pvalue > 1e-4


def one_event_at_a_time(model, log):
    """Yield each visit's user and creator with the vectors before it, and last the final vectors."""
    tastes, styles, scenario = model.tastes.copy(), model.styles.copy(), model.scenario
    audiences = [[] for _ in styles]
    for _, user, creator in sorted(log, key=lambda event: event[0]):
        if user is None:
            styles[creator] = plain.next_style(styles[creator], audiences[creator], scenario.creators)
            audiences[creator] = []
        else:
            yield user, creator, tastes, styles
            audiences[creator].append(tastes[user].copy())
            tastes[user] = plain.next_taste(tastes[user], styles[creator], scenario.users)
    yield None, None, tastes, styles


@examples(max_examples=20)
@given(USERS, CREATORS)
def test_the_kernel_equals_a_version_with_one_event_per_visit(users, creators):
    shared = {"creators.activity": 0.4, "duration": 8.5}
    model = continuous(users=users, creators=creators, **shared)
    spied = continuous(users=users | {"agent": Spy}, creators=creators | {"agent": CreatorSpy}, **shared)
    *_, (_, _, tastes, styles) = one_event_at_a_time(model, finished(spied).memory["log"])
    assert_at(finished(model), tastes, styles)
    assert_at(spied, tastes, styles)


def test_each_visit_is_ranked_with_the_vectors_of_that_moment():
    shared = {"policy.top_k": 1, "creators.rate": 0.9, "users.dislike_weight": -1}
    model = continuous(**shared)
    spied = finished(continuous(users={"agent": Spy}, creators={"agent": CreatorSpy}, **shared))
    for user, creator, tastes, styles in one_event_at_a_time(model, spied.memory["log"]):
        assert user is None or creator == (styles @ tastes[user]).argmax()
    assert_at(finished(model), tastes, styles)


@pytest.mark.parametrize("activity", [0.5, 30])
def test_visit_counts_are_poisson_and_independent_between_spans(activity):
    model = continuous(users={"count": 1500, "activity": activity})
    model.run_until(2.5)
    first = exposures(model.users)
    model.run_until(6)
    second = exposures(model.users) - first
    assert_poisson(first, 2.5 * activity)
    assert_poisson(second, 3.5 * activity)
    assert stats.pearsonr(first, second).pvalue > 1e-4


def test_waits_are_exponential_at_each_sides_own_rate():
    users, creators = {"agent": Spy, "activity": 2}, {"agent": CreatorSpy, "activity": 5}
    log = finished(continuous(users=users, creators=creators, duration=30)).memory["log"]
    times = [time for time, _, _ in log]
    assert times == sorted(times)
    for is_creator, rate in ((False, 12 * 2), (True, 7 * 5)):
        waits = np.diff([time for time, user, _ in log if (user is None) == is_creator])
        assert stats.kstest(waits * rate, "expon").pvalue > 1e-4


def test_a_new_rate_holds_from_the_moment_of_the_change():
    model = continuous(
        abm.at(1, {"users.activity": 20}, until=1.25), users={"count": 1500, "activity": 0.01}, duration=3
    )
    assert_poisson(exposures(finished(model).users), 20 * 0.25 + 0.01 * 2.75)


def test_an_agents_own_rate():
    model = continuous()
    model.user(0).activity, model.user(1).activity = 100, 0
    model.run()
    assert model.user(0).exposure == pytest.approx(2000, abs=4 * 2000**0.5)
    assert model.user(1).exposure == 0


def test_a_rule_that_returns_is_not_handed_an_audience_from_its_earlier_spell():
    class Counting(abm.Creator):
        def next_style(self, audience):
            self.model.memory["largest"] = max(self.model.memory.get("largest", 0), len(audience))
            return self.style

    model = continuous(creators={"agent": Counting, "activity": 0})
    model.run_until(5)
    model.set({"creators": {"agent": None, "activity": 50}, "users.activity": 0})
    model.run_until(6)
    model.set({"creators.agent": Counting})
    model.run_until(7)
    assert model.memory["largest"] == 0
