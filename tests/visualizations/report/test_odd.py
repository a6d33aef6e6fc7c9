"""The ODD description has one study's mechanisms, and no others."""

import re

import pytest
from typer.testing import CliRunner

import abm
from abm.cli import app
from tests.visualizations.report.studies import run

MECHANISMS = {
    "friends": {"friends.network": "small_world"},
    "expire": {"creators.post_rate": 0.5},
    "newcomers": {"users.arrival_rate": 1},
    "own Poisson process": {"timing.mode": "continuous"},
    "retrained": {"recommender.kind": "popularity"},
    "follows": {"users.groups": {"keen": {"follow_chance": 0.5}}},
}


def description(changes=None, **plan):
    results = run({"duration": 1} | (changes or {}), replicates=1, **plan)
    return results.odd().read_text("utf-8")


@pytest.mark.parametrize("word", MECHANISMS)
def test_a_mechanism_is_described_only_where_it_is_used(word):
    text = description(MECHANISMS[word])
    assert {each for each in MECHANISMS if re.search(rf"\b{each}\b", text)} == {word}


def test_it_has_the_seven_parts_with_equations_values_and_sources():
    text = description({"users.rate": 0.037}, theories=["assimilation", "persuasion"])
    assert re.findall(r"^## (\d)\.", text, re.M) == list("1234567")
    assert text.count("u + η · f(a) · v") == 1
    assert "η = 0.037" in text and "| users.rate | the users' drift rate | 0.037 |" in text
    references = text.partition("## References")[2]
    assert re.findall(r"^- (\w+)", references, re.M) == ["DeGroot", "Grimm", "Lin"]


def test_the_command_writes_it_and_a_name_stays_text(tmp_path):
    name = "<b>x</b> | [y](z)\n# *w*"
    scenario = abm.Scenario(name=name, duration=1, record={"snapshots": 0})
    abm.Study(scenario, arms={"a": [], name: {"policy.beta": 2}}).run(tmp_path, workers=1)
    assert CliRunner().invoke(app, ["report", str(tmp_path), "--odd"]).exit_code == 0
    text = (tmp_path / "odd.md").read_text("utf-8")
    assert not re.search(r"(?<!\\)(<b|\[y|\*w)", text)
    assert len(re.findall(r"^# ", text, re.M)) == 1
