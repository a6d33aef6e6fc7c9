import numpy as np
import pytest

import abm
from tests.abm.kernels.feed.test_sampler import assert_drawn_from
from tests.abm.runs import MODES, exposures, placed

# Newcomers start opposite the users, so that the ranking never shows them.
SETTINGS = {
    "users.rate": 0,
    "creators": {"rate": 0, "groups": {"all": {"direction": [-1], "spread": 0}}},
    "policy.top_k": 1,
}


def with_newcomers(users, *interventions, **settings):
    arrive = abm.at(0, {"creators.arrival_rate": 4}, until=1.5)
    model = placed([[1, 0]] * users, [[1, 0], [0, 1]], arrive, *interventions, **SETTINGS, **settings)
    model.run_until(2)
    assert len(model.styles) > 3
    return model


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("budget", [0, 30])
def test_every_newcomer_gets_its_budget_and_little_more(mode, budget):
    model = with_newcomers(50, mode=mode, duration=80, **{"creators.cold_start": budget})
    model.run()
    counts = exposures(model.creators)
    assert counts[1] == 0
    assert (counts[2:] >= budget).all() and (counts[2:] <= budget * 1.2).all()


@pytest.mark.parametrize(("budget", "share"), [(100_000, 0.3), (200, 1)])
def test_the_chances_are_in_proportion_to_what_is_owed(budget, share):
    model = with_newcomers(4000, **{"policy.cold_start_share": share, "policy.uniform_traffic": 0.1})
    model.set({"creators.cold_start": budget * 3})
    model.set({"creators.banned": True}, who=[2])
    before, available = exposures(model.creators), np.arange(len(model.styles)) != 2
    owed = np.maximum(0, 3 * budget - before) * (np.arange(len(before)) > 2)
    promoted = min(share, owed.sum() / 4000)
    expected = 0.1 * available / available.sum() + 0.9 * promoted * owed / owed.sum()
    expected[0] += 0.9 * (1 - promoted)
    assert model.platform.probabilities(model.user(0)) == pytest.approx(expected)
    model.step()
    assert_drawn_from(exposures(model.creators) - before, expected, 4000)
