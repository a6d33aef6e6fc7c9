import re

import abm
from abm.analysis.settings_in_force import stock_defaults
from abm.run.declared_keys import stock_declarations
from abm.settings.key_declaration import in_full
from abm.visualizations.report.methods.method import method
from tests.visualizations.report.studies import run


def test_the_method_states_the_rules_in_force_in_each_arm_with_their_sources():
    arms = {
        "a": [],
        "b": {"users.dislike_weight": 0, "creators.boost": 1},
        "c": [abm.at(1, {"policy.top_k": "3"})],
    }
    results = run({"duration": 2}, arms=arms, sweep={"policy.beta": [1, 3]}, replicates=2)
    paragraphs = dict(method(results._data))
    lin, ours = paragraphs["Behaviour"].split("Specific to DualDrift:")
    assert "Lin et al." in lin and "multiplied" not in lin
    assert "In “b”, where a < 0, the users' f is multiplied by 0." in ours
    assert "with β = 1 or 3" in paragraphs["Platform"]
    assert "In “c”, after an intervention, only the 3 creators" in paragraphs["Platform"]
    assert paragraphs["Other settings"] == "In “b”, the study also sets creators.boost = 1."
    assert "6 versions of the platform and 2 runs of each. In all, 12 runs" in paragraphs["Design"]
    assert "Zhang" not in paragraphs["Sources"]


def test_declarations_name_only_keys_that_exist():
    named = set()
    for key, declared in stock_declarations().items():
        for sentence in declared.method:
            placeholders = set(re.findall(r"\{([^{}]+)\}", sentence.text)) - {"table", "item", "items"}
            named |= {in_full(name, key) for name in (*sentence.given, *placeholders)}
        for idle in declared.idle:
            named |= {in_full(name, key) for name in (*idle.when, *idle.provided)}
        named |= set(declared.reads)
    assert len(named) > 50 and named - stock_defaults().keys() == {"users.strategy", "users.catalogue"}


class FineSettings(abm.Settings):
    size: float = abm.Key(0, ge=0, words="the fine in euros", method="A dislike costs {} for {.days} days")
    days: int = abm.Key(3, method=abm.Sentence("Fines last long", abm.Not(3), source="Doe (2020)"))


class Fines(abm.Component):
    name = "fines"
    settings: FineSettings


def test_a_components_keys_are_described_from_the_folder_without_its_code(tmp_path):
    scenario = abm.Scenario(duration=1, components=[Fines], fines={"days": 9})
    abm.Study(scenario, sweep={"fines.size": [0, 2.5]}).run(tmp_path, workers=1)
    results = abm.Results(tmp_path)
    paragraphs = dict(method(results._data))
    assert "own code: A dislike costs 2.5 for 9 days." in paragraphs["Platform"]
    assert "Following Doe (2020): Fines last long." in paragraphs["Platform"]
    assert results.figure("sweep").axes[0].get_xlabel() == "the fine in euros"


def test_the_method_gives_each_theorys_rules_with_their_sources():
    own = {
        "restless": {"users.noise": 0.2, "users.boredom": 3, "creators.strategy": "imitate"},
        "trying": {"creators.strategy": "trial", "users.impact": "bounded", "users.rejection": 0},
    }
    names = ["assimilation", "persuasion", "bounded_confidence", "reinforcement", "anchored", "strategic"]
    results = run({"duration": 1}, theories={name: {} for name in names} | own, replicates=1)
    paragraphs = dict(method(results._data))
    for theory, words in {
        "assimilation": ["For users, f(a) = a.", "For creators, f(a) = sign(a)."],
        "persuasion": ["Following DeGroot: For users, f(a) = 1. For creators, f(a) = 1."],
        "bounded_confidence": ["Following Deffuant et al.: For users, f(a) = 1 if a ≥ 0.5, and 0"],
        "reinforcement": ["For users, f is 1 for a like, and −1 × 0 for a dislike."],
        "anchored": ["Following Friedkin and Johnsen", "η · 0.5 times its starting vector"],
        "strategic": ["Following Hron et al.: A creator steps by η = 0.1"],
        "restless": ["0.2 · z / √d", "like by 3 · max(0, ⟨h, v⟩)", "looks at one other creator"],
        "trying": ["Following Jager and Amblard", "−1 if a ≤ 0,", "tries a random step"],
    }.items():
        text = paragraphs["Behaviour" if theory == "assimilation" else f"Under {theory}"]
        assert all(each in text for each in words) and "multiplied" not in text, theory
        assert ("over its audience" in text.partition("does without")[2]) == (theory not in names[:-1])
    assert " ".join(paragraphs.values()).count("A user who consumes v moves") == 1
    assert all(name in paragraphs["Sources"] for name in ("DeGroot (1974)", "Hron, Krauth", "Jager and"))
    assert "Platform" in paragraphs and not any(heading.startswith("Other") for heading in paragraphs)
    assert "1 version of the platform and 1 run of each under each theory" in paragraphs["Design"]
