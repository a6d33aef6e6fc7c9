import pytest

import abm
from abm.run.idleness import idle_settings
from tests.abm.runs import everybody, finished, small

IDLE = [
    ({"policy.beta": 0}, {"policy.diversity": 2}),
    ({"policy.top_k": 1}, {"policy.diversity": 2}),
    ({"policy.uniform_traffic": 1}, {"policy.top_k": 2}),
    ({"policy.top_k": 1}, {"policy.beta": 7}),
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
    ({}, {"attack.budget": 0.5}),
    ({"friends.network": "scale_free"}, {"friends.rewiring": 0.9}),
    ({"creators.rate": 0}, {"creators.strategy": "gradient"}),
    ({}, {"policy.slate_diversity": 1}),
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


@pytest.mark.parametrize(
    ("given", "used"),
    [
        (
            {"creators.rate": 0, "creators.noise": 0.3, "creators.trial_length": 2},
            {"creators.strategy": "trial"},
        ),
        ({"policy.slate": 3, "policy.bridging": 5, "policy.beta": 5}, {"platform.skip_weight": 1}),
    ],
)
def test_a_setting_that_another_gives_a_use_is_not_called_idle(given, used):
    assert not idle_settings(abm.Scenario(**given, **used))
    assert (everybody(finished(small(**given, **used))) != everybody(finished(small(**given)))).any()


class QuotaSettings(abm.Settings):
    size: int = 0
    patience: int = abm.Key(3, idle={".size": 0})


class Quota(abm.Component):
    name = "quota"
    settings: QuotaSettings


class Sharpening(abm.Component):
    name = "sharpening"

    def start(self):
        self.set({"policy": {"beta": 5}})


def test_a_component_silences_only_the_warnings_that_it_may_make_false():
    settings = {"policy.beta": 0, "creators.boost": 1, "users.confidence": 0.9}
    quota = abm.Scenario(components=[Quota], quota={"patience": 5}, **settings)
    assert idle_settings(quota).keys() == {"creators.boost", "users.confidence", "quota.patience"}
    assert idle_settings(abm.Scenario(components=[Sharpening], **settings)).keys() == {"users.confidence"}
    with pytest.raises(abm.InputError, match=r"while quota\.size is 0"):
        abm.Study(quota, sweep={"quota.patience": [1, 2]}).run(workers=1)


class PenaltyOptions(abm.Settings):
    weight: float = 1
    decay: float = abm.Key(0.5, idle={".weight": 0})


class Penalty:
    options: PenaltyOptions

    def __call__(self, candidates):
        return candidates.scores


def test_a_plugins_option_is_idle_unless_it_is_chosen_or_as_it_declares():
    abm.register("penalty")(Penalty)
    unchosen = abm.Scenario(policy={"penalty": {"weight": 2}})
    assert list(idle_settings(unchosen)) == ["policy.penalty.weight"]
    for chosen in ("penalty", Penalty):
        assert not idle_settings(unchosen.with_settings({"policy.rerankers": [chosen]}))
    weightless = abm.Scenario(policy={"rerankers": ["penalty"], "penalty": {"weight": 0, "decay": 0.1}})
    assert list(idle_settings(weightless)) == ["policy.penalty.decay"]
