import re

import abm
from abm.analysis.settings_in_force import stock_defaults
from abm.visualizations.report.method import method
from abm.visualizations.report.rules import RULES
from abm.visualizations.words.setting_words import NAMES, SCALES, STATEMENTS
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


def test_the_tables_of_words_name_only_settings_that_exist():
    rules = [rule for each in RULES.values() for rule in each]
    keys = {key for rule in rules for key in [*rule.when, *re.findall(r"\{(.*?)\}", rule.text)]}
    keys |= {key.partition(" = ")[0] for key in [*NAMES, *SCALES, *STATEMENTS]}
    assert keys - stock_defaults().keys() == {"at", "until", "lasts", "every", "ramp", "who"}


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
        text = paragraphs[f"Behaviour under {theory}"]
        assert all(each in text for each in words) and "multiplied" not in text, theory
        assert ("over its audience" in text) == (theory in names[:-1])
    assert "Platform" in paragraphs and not any(heading.startswith("Other") for heading in paragraphs)
    assert "1 version of the platform and 1 run of each under each theory" in paragraphs["Design"]
