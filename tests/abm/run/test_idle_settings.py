import pytest

import abm
from abm.run.idle_settings import idle_settings
from tests.abm.runs import everybody, finished, small

IDLE = [
    ({"policy.beta": 0}, {"policy.diversity": 2}),
    ({"policy.top_k": 1}, {"policy.diversity": 2}),
    ({"policy.uniform_traffic": 1}, {"policy.top_k": 2}),
    ({}, {"policy.fallback": "nothing"}),
    ({}, {"policy.diversity_memory": 3}),
    ({}, {"users.impact_sign": 2}),
    ({"creators.rate": 0}, {"creators.dislike_weight": 0}),
    ({}, {"users.confidence": 0.9}),
    ({"users.impact": "bounded"}, {"users.dislike_weight": 0}),
    ({"users.rate": 0}, {"users.stubbornness": 1}),
    ({"creators.strategy": "gradient"}, {"creators.impact": "constant"}),
    ({"creators.strategy": "imitate"}, {"creators.trial_length": 2}),
    ({}, {"users.boredom_memory": 2}),
    ({}, {"creators.patience": 1}),
    ({}, {"creators.cold_start": 5}),
    ({}, {"friends.share": 0.9}),
    ({}, {"recommender.window": 2}),
]


@pytest.mark.parametrize(("given", "idle"), IDLE)
def test_a_setting_that_is_called_idle_does_change_nothing(given, idle):
    with pytest.warns(abm.Caveat, match=f"{next(iter(idle))} has no effect"):
        model = small(**given, **idle)
    assert (everybody(finished(model)) == everybody(finished(small(**given)))).all()


def test_a_boost_at_beta_0_is_idle_unless_beta_rises_later():
    boost = abm.at(5, {"creators.boost": 2}, who=0.5)
    flat = abm.Scenario(policy={"beta": 0}, interventions=[boost])
    assert "while policy.beta is 0" in idle_settings(flat)["creators.boost"]
    assert not idle_settings(flat.with_settings({"interventions": [boost, abm.at(9, {"policy.beta": 1})]}))


def test_a_change_by_hand_is_judged_by_the_settings_in_force():
    model = small(policy={"beta": 0})
    with pytest.warns(abm.Caveat, match="creators.boost has no effect"):
        model.set({"creators.boost": 2}, who=["1"])


def test_a_study_warns_before_it_runs_where_an_arms_own_change_is_idle(capsys):
    arms = {
        "plain": [],
        "boosted": [abm.at(1, {"creators.boost": 2}, who=0.5)],
        "learned": {"recommender.kind": "popularity"},
    }
    scenario = abm.Scenario(duration=2, recommender={"window": 5})
    abm.Study(scenario, arms=arms, sweep={"policy.beta": [0, 1]}).run(workers=1)
    (warning,) = capsys.readouterr().err.splitlines()
    assert warning.startswith("Warning: In boosted at policy.beta = 0, creators.boost has no effect")
