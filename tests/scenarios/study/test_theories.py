"""The `theories` key: what it runs, what it writes, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import abm
from abm.settings.theories import DESCRIPTIONS, THEORIES

SMALL = abm.Scenario(
    duration=8, users={"count": 12}, creators={"count": 6}, dimensions=3, record={"every": 4, "graphs": 4}
)
ARMS = {"baseline": [], "top-2": [abm.at(2, {"policy.top_k": 2})]}
OWN = {"assimilation": {}, "persuasion": {}, "=<b>{restless}": {"users": {"noise": 0.3}}}
KEYS = {
    "assimilation": {},
    "persuasion": {"users.impact": "constant", "creators.impact": "constant"},
    "=<b>{restless}": {"users.noise": 0.3},
}
PLAN = {"arms": ARMS, "sweep": {"policy.beta": [1, 3]}, "replicates": 3}


def run(study, out=None):
    return study.run(out, workers=1, progress=False)


def load(tmp_path, text, changes=None):
    (tmp_path / "s.toml").write_text(text, "utf-8")
    return abm.Study.load(tmp_path / "s.toml", changes)


@pytest.fixture(scope="module")
def crossed(tmp_path_factory):
    return run(abm.Study(SMALL, theories=OWN, **PLAN), tmp_path_factory.mktemp("crossed"))


@pytest.mark.parametrize("theory", KEYS)
def test_each_theory_gives_the_tables_of_a_study_with_its_keys(crossed, theory):
    alone = run(abm.Study(SMALL.with_settings(KEYS[theory]), **PLAN))
    for name in ("measures", "effects", "events", "runs", "means", "outcomes", "curves", "frontier", "tidy"):
        table, expected = getattr(crossed, name)(), getattr(alone, name)()
        assert list(table.columns[:3]) == ["arm", "theory", "policy.beta"] and "theory" not in expected
        own = table[table["theory"] == theory].drop(columns="theory").reset_index(drop=True)
        own, expected = (each.drop(columns="clear", errors="ignore") for each in (own, expected))
        pd.testing.assert_frame_equal(own, expected, obj=name)
    cell = {"arm": "top-2", "policy.beta": 3}
    assert crossed.agents(cell | {"theory": theory}, 2)["exposure"].equals(alone.agents(cell, 2)["exposure"])
    assert set(crossed.graph(cell | {"theory": theory}).edges) == set(alone.graph(cell).edges)
    ours, theirs = crossed.figure("curves", theory=theory), alone.figure("curves")
    assert np.array_equal(ours.axes[0].lines[1].get_ydata(), theirs.axes[0].lines[1].get_ydata())


def test_effects_csv_pairs_each_run_with_the_control_under_the_same_theory(crossed):
    measures, effects = (pd.read_csv(crossed.folder / f"{name}.csv") for name in ("measures", "effects"))
    assert (measures.query("time == 0").groupby("replicate")["user_division"].nunique() == 1).all()
    final = (
        measures.query("time == 8").set_index(["theory", "policy.beta", "arm"]).sort_index()["user_division"]
    )
    rows = effects.query("measure == 'user_division' and summary == 'final'")
    assert len(rows) == 3 * 2 and set(rows["theory"]) == {"assimilation", "persuasion", "'=<b>{restless}"}
    for _, row in rows.iterrows():
        own = final[row["theory"], row["policy.beta"]]
        test = stats.ttest_rel(own["top-2"].to_numpy(), own["baseline"].to_numpy())
        assert (row["low"], row["high"]) == pytest.approx(tuple(test.confidence_interval()))


def test_every_file_names_the_theory_and_a_name_stays_text(crossed):
    for table in (pd.read_parquet(crossed.folder / "agents.parquet"), crossed.networks()):
        assert list(table["theory"].unique()) == list(OWN)
    assert "theory" in crossed.failures()
    page = (crossed.folder / "report.html").read_text("utf-8")
    assert "=&lt;b&gt;{restless}" in page and "<b>{restless}" not in page
    assert {path.stem for path in (crossed.folder / "figures").iterdir()} >= {"theories", "outcomes", "sweep"}


def test_a_cell_or_a_figure_that_needs_a_theory_says_so(crossed):
    with pytest.raises(abm.InputError, match=r"fits 3 cells.*'theory': 'assimilation'"):
        crossed.agents({"arm": "top-2", "policy.beta": 1})
    with pytest.raises(abm.InputError, match="theory='assimilation'"):
        crossed.figure("population")
    with pytest.raises(abm.InputError, match="Did you mean 'persuasion'"):
        crossed.figure(theory="persuation")


def test_scenario_toml_resumes_the_folder_and_other_theories_are_another_study(tmp_path, capsys):
    from abm.scenarios.running.runner import Runner

    def resume(changes):
        Runner(abm.Study.load(tmp_path / "scenario.toml", changes), 1, progress=False).run(tmp_path)

    Runner(abm.Study(SMALL, arms=ARMS, theories=OWN), 1, progress=False).run(tmp_path)
    resume({"replicates": 2})
    assert "Reusing 6 finished runs" in capsys.readouterr().err
    fresh = run(abm.Study(SMALL, arms=ARMS, theories=OWN, replicates=2))
    assert abm.Results(tmp_path).measures().equals(fresh.measures())
    renamed = {"theories": "off", "theories.a": {}, "theories.persuasion": {}, "theories.c.users.noise": 0.3}
    for changes in ({"theories": "off"}, {"theories": "all"}, renamed):
        with pytest.raises(abm.InputError, match="different study"):
            resume(changes)


def test_a_theory_may_hold_a_function(tmp_path):
    def cubic(a):
        return a**3

    study = abm.Study(SMALL, theories={"usual": {}, "cubic": {"users.impact": cubic}})
    (tmp_path / "s.toml").write_text(study.toml(), "utf-8")
    again = abm.Study.load(tmp_path / "s.toml", code=[cubic])
    assert again.scenario_of("baseline", theory="cubic").users.impact is cubic


def test_sensitivity_is_ranked_within_each_theory(tmp_path):
    analysis = {"samples": 2, "ranges": {"policy.beta": [0, 5], "users.rate": [0, 0.3]}}
    results = run(abm.Study(SMALL, theories=["anchored", "persuasion"], sensitivity=analysis), tmp_path)
    alone = run(abm.Study(SMALL.with_settings(KEYS["persuasion"]), sensitivity=analysis))
    own = results.sensitivity().query("theory == 'persuasion'").drop(columns="theory")
    pd.testing.assert_frame_equal(own.reset_index(drop=True), alone.sensitivity())
    assert set(pd.read_csv(tmp_path / "sensitivity.csv")["theory"]) == {"anchored", "persuasion"}
    assert "For user division at the end, under persuasion" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "changes", "names"),
    [
        ('theories = "all"', {}, list(THEORIES)),
        ("", {"theories": "persuasion"}, ["persuasion"]),
        ('theories = "all"', {"theories": ["anchored", "strategic"]}, ["anchored", "strategic"]),
        ('theories = "all"', {"theories": "off"}, []),
        ('theories = ["anchored"]', {"theories.mine.users.noise": "0.1"}, ["anchored", "mine"]),
        ("[theories.anchored]\n[theories.mine]\nusers.noise = 0.1", {}, ["anchored", "mine"]),
    ],
)
def test_the_forms_of_the_key(tmp_path, text, changes, names):
    study = load(tmp_path, text, changes)
    assert study.theories == names and ("theories" in study.toml()) == bool(names)
    for name in names:
        users = study.scenario_of("baseline", theory=name).users
        assert (users.stubbornness, users.noise) == (0.5 * (name == "anchored"), 0.1 * (name == "mine"))
    assert DESCRIPTIONS.keys() == THEORIES.keys()


def test_a_theory_of_ones_own_lies_on_top_of_the_file_and_its_paths_are_the_files(tmp_path):
    text = (
        "users.stubbornness = 2\n[theories.a]\n[theories.b]\nusers.stubbornness = 3\nfriends.file = 'f.csv'"
    )
    a, b = (load(tmp_path, text).scenario_of("baseline", theory=name) for name in "ab")
    assert (a.users.stubbornness, b.users.stubbornness, b.friends.file) == (2, 3, tmp_path / "f.csv")


@pytest.mark.parametrize(
    ("text", "changes", "message"),
    [
        ('theories = ["ancored"]', {}, "Did you mean 'anchored'?"),
        ('theories = ["all"]', {}, "without a list"),
        ("", {"theories": "anchored,strategic"}, "write a list as in TOML"),
        ('theories = ["anchored", "anchored"]', {}, "listed twice"),
        ("theories = 3", {}, 'it takes "all"'),
        ("[[theories]]\nusers.noise = 1", {}, "[theories.NAME]"),
        ("theories.mine = 3", {}, "mine must be a table of keys"),
        ("[theories]\nusers.noise = 1", {}, "a name before its keys"),
        ('[theories."a.b"]', {}, "without dots"),
        ("[theories.anchored]\nusers.stubbornness = 2", {}, "anchored is built in"),
        ("[theories.mine]\nseed = 2", {}, "seed must be the same under every theory"),
        ("[theories.mine]\nusers.nois = 2", {}, "In theory 'mine': There is no setting 'users.nois'"),
        ("[theories.mine]\nusers.noise = -1", {}, "In theory 'mine': users.noise cannot be -1"),
        ("users.dislike_weight = -1", {"theories": ["anchored"]}, "the built-in theories decide that key"),
        ('theories = "all"', {"users.impact": "inner_product"}, "--set sets users.impact, and so do the"),
        ("sweep.users.stubbornness = [0, 1]", {"theories": "all"}, "and so does the theory anchored"),
        ("arms.b.set.creators.strategy = 'trial'", {"theories": "all"}, "The arm 'b' sets creators.strategy"),
        (
            "[arms.b]\n[sweep]\n'arms.b.set.users.confidence' = [0, 1]",
            {"theories": "all"},
            "The sweep sets users.confidence",
        ),
        (
            "sensitivity.ranges = { 'users.rate' = [0, 1], 'users.stubbornness' = [0, 1] }",
            {"theories": "all"},
            "The sensitivity analysis sets users.stubbornness",
        ),
    ],
)
def test_a_mistake_names_its_cause(tmp_path, text, changes, message):
    with pytest.raises(abm.InputError, match=re.escape(message)):
        load(tmp_path, text, changes)


def test_a_measure_named_theory_is_refused_only_beside_theories():
    scenario = SMALL.with_settings({"record.measures": {"theory": lambda model: 1.0}})
    assert abm.Study(scenario).arms
    with pytest.raises(abm.InputError, match="another name"):
        abm.Study(scenario, theories="all")


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"interventions": [abm.at(2, {"users.stubbornness": 1})]}, "the intervention wins"),
        ({"users.groups": {"a": {"stubbornness": 1}, "b": {}}}, "A group sets users.groups.a.stubbornness"),
        ({"users.rate": 0}, "Under anchored, users.stubbornness has no effect while users.rate is 0"),
    ],
)
def test_whatever_replaces_or_idles_a_theory_is_announced(changes, warning, capsys):
    run(abm.Study(SMALL.with_settings(changes), theories=["assimilation", "anchored"]))
    assert warning in capsys.readouterr().err
