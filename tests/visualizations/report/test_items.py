"""The report of a study with posts, or without repeats."""

import re

from abm.visualizations.report.caveats import caveats
from abm.visualizations.report.methods.method import method
from abm.visualizations.report.setup import what_was_simulated
from tests.visualizations.report.studies import run


def on_exhaustion(results):
    return [text for text in caveats(results._findings) if "exhausted_share" in text]


def test_it_says_how_often_users_had_seen_everything():
    """Each user consumes one of the 12 creators in a round, so 8 of its 20 visits find nothing."""
    arms = {"repeats": {}, "once": {"policy.repeats": False}}
    (text,) = on_exhaustion(run({"duration": 20}, arms=arms, replicates=2))
    assert re.findall(r"[\d.]+%|“\w+”", text) == ["“once”", "40%"]
    assert not on_exhaustion(run({"duration": 10}, arms=arms, replicates=2))


def test_each_arm_has_its_own_word_for_what_the_feed_ranks():
    arms = {"fixed": {}, "posts": {"creators.post_rate": 1}}
    results = run({"duration": 5, "policy.top_k": 7}, arms=arms, replicates=2)
    data = results._data
    text = " ".join([*(text for _, text in method(data)), *(each.text for each in what_was_simulated(data))])
    assert re.findall(r"“(\w+)”, [a-z ]+ 7 (\w+)", text) == [("fixed", "creators"), ("posts", "posts")]
    assert "{" not in text
