import contextlib
import math

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import abm
from abm.settings.explain import fields
from abm.settings.keys import lookup, parse_assignments

KEYS = [key for key, _ in fields(abm.Scenario) if not key.startswith("interventions.")]
SHARP = {"policy.beta": 5}


def refusal(**settings):
    with pytest.raises(abm.InputError) as caught:
        abm.Scenario(**settings)
    return str(caught.value)


def test_the_defaults_are_the_papers_synthetic_setting():
    expected = {
        "users.count": 100, "creators.count": 50, "dimensions": 10, "duration": 1000, "timing.mode": "rounds",
        "users.rate": 0.1, "users.impact": "inner_product", "creators.rate": 0.1, "creators.impact": "sign",
        "policy.beta": 1, "policy.top_k": None, "policy.threshold": None, "policy.fallback": "uniform",
        "policy.diversity": 0, "policy.diversity_memory": 10, "recommender.kind": "oracle",
    }  # fmt: skip
    assert {key: lookup(abm.Scenario(), key) for key in expected} == expected


def test_with_data_the_sizes_default_to_the_papers_movielens_setting():
    scenario = abm.Scenario(data={"interactions": "ratings.csv"}, creators={"count": 30})
    assert (scenario.dimensions, scenario.users.count, scenario.creators.count) == (16, 2000, 30)
    assert scenario.with_settings({"data.interactions": "off"}).dimensions == 10


def test_nested_dotted_and_typed_keys_mean_the_same():
    nested = abm.Scenario(policy={"beta": math.inf, "top_k": 5}, record={"snapshots": [1, 2]})
    typed = parse_assignments(["policy.beta=inf", " policy.top_k = 5", "record.snapshots=[1, 2]"])
    assert abm.Scenario().with_settings(typed) == abm.Scenario(**typed) == nested
    changed = nested.with_settings({"policy.top_k": "off"})
    assert (changed.policy.top_k, changed.policy.beta, nested.policy.top_k) == (None, math.inf, 5)


def test_a_path_is_anchored_and_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        abm.Scenario(data={"interactions": "~old.csv"}).data.interactions == tmp_path.resolve() / "~old.csv"
    )


def test_an_interventions_time_is_a_key():
    scenario = abm.Scenario(interventions=[abm.at(3, SHARP)])
    assert scenario.with_settings({"interventions.0.at": 8}).interventions == (abm.at(8, SHARP),)
    with pytest.raises(abm.InputError, match="that list has 1 entries"):
        scenario.with_settings({"interventions.1.at": 8})


def test_a_key_of_an_interventions_changes_can_be_set():
    scenario = abm.Scenario(interventions=[abm.at(3, SHARP)])
    for beta in (2, 3):
        scenario = scenario.with_settings({"interventions.0.set.policy.beta": beta})
        assert scenario.interventions[0].set == {"policy.beta": beta}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("policy.topk", "policy.top_k"),
        ("polcy.beta", "policy.beta"),
        ("beta", "policy.beta"),
        ("users.beta", "policy.beta"),
        ("user.count", "users.count"),
        ("creator.rate", "creators.rate"),
        ("creator.count", "creators.count"),
        ("recomender.kind", "recommender.kind"),
        ("Duration", "duration"),
        ("dimension", "dimensions"),
        ("recommender.retrain", "recommender.retrain_every"),
    ],
)
def test_a_wrong_key_gets_the_nearest(wrong, right):
    assert refusal(**{wrong: 1}) == f"There is no setting {wrong!r}. Did you mean {right!r}?"


@pytest.mark.parametrize(
    ("key", "value", "allowed"),
    [
        ("users.rate", 1.5, "a number from 0 to 1"),
        ("users.rate", True, "should be a number"),
        ("users.count", 0, "a whole number from 1 to 100,000,000"),
        ("users.count", 2.5, "a whole number"),
        ("users.impact", "cosine", '"inner_product" or "sign" or "affine"'),
        ("users.fixed_dimensions", 11, "from 0 to dimensions, which is 10"),
        ("users.activity", 2, "a chance from 0 to 1"),
        ("policy.beta", -1, "at least 0"),
        ("policy.beta", math.nan, "at least 0"),
        ("policy.top_k", 0, 'from 1 to 1,000,000,000 or "off"'),
        ("policy.threshold", 2, "from -1 to 1"),
        ("policy.fallback", "random", '"uniform" or "best" or "nothing"'),
        ("policy", 3, "a table"),
        ("duration", math.inf, "from 0 to"),
        ("duration", 2.5, "a whole number"),
        ("record.graphs", [[5, 2]], "windows in order"),
    ],
)
def test_an_impossible_value_gets_its_range(key, value, allowed):
    message = refusal(**{key: value})
    assert message.startswith(f"{key} cannot be ") and allowed in message


def test_every_fault_is_listed_at_once():
    assert len(refusal(policy={"beta": -1, "topk": 2}, seed=-1).splitlines()) == 3


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "off", "x", "1", "~x.csv"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["at", "set", "a.b"]), inner),
    max_leaves=3,
)


@examples(max_examples=400)
@given(st.sampled_from([*KEYS, "users", "interventions"]), VALUES)
def test_any_value_for_any_key_is_taken_or_explained(key, value):
    with contextlib.suppress(abm.InputError):
        scenario = abm.Scenario(**{key: value})
        assert scenario.with_settings({}) == scenario


@pytest.mark.parametrize(
    ("intervention", "message"),
    [
        ({"at": 3}, "it does nothing"),
        ({"at": -1, "set": SHARP}, "at least 0"),
        ({"at": 3, "until": 3, "set": SHARP}, "must be later than at = 3"),
        ({"every": 2, "lasts": 3, "set": SHARP}, "would overlap"),
        ({"every": 5, "until": 4, "set": SHARP}, "ends before it repeats"),
        ({"when": {"measure": "clusters"}, "set": SHARP}, "either `above` or `below`"),
        ({"when": {"measure": "clusters", "above": 1}, "every": 2, "set": SHARP}, "fires once"),
        ({"who": {"share": [0.5, 0.2]}, "set": SHARP}, "lower end first"),
        ({"call": print, "who": 0.5}, "not to a function"),
        ({"ramp": 5, "set": {"policy.fallback": "best"}}, "needs a finite number"),
        ({"set": {"policy.topk": 1}}, "Did you mean 'policy.top_k'"),
        ({"set": {"dimensions": 3}}, "cannot change during a run"),
        ({"untill": 5, "set": SHARP}, "Did you mean 'interventions.N.until'"),
    ],
)
def test_a_faulty_intervention_is_named_before_the_run(intervention, message):
    found = refusal(interventions=[abm.at(1, SHARP), intervention])
    assert "interventions.1" in found and message in found
