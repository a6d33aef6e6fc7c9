"""What an editor sees: the public names resolve, and a misspelt one is an error."""

import re

import pytest

RIGHT = """
import abm
from abm.arrays import Floats
from abm.analysis.tables import Tables
from abm.scenarios.study.study_api import Study
from abm.visualizations.report.html_page import write_page

class Careful(abm.User):
    def next_taste(self, creator: abm.Creator) -> Floats:
        return self.taste + self.settings.users.leave_rate * creator.style * self.model.time

model = abm.Model(abm.Scenario(duration=5, **{"policy.beta": 2}))
model.run_until(model.rng.random() + model.settings.friends.share)
model.users.select(lambda user: user.satisfaction > 0).shuffle_do("step")
"""
WRONG = [
    "model.run_untill(5)",
    "model.user(0).tastee",
    "model.user(0).model.run_untill(5)",
    "model.users.shufle_do('step')",
    "[creator.stile for creator in model.creators]",
    "model.platform.retrian()",
    "model.settings.policy.topk",
    "abm.Study().run().efects()",
    "abm.Modle",
]


def test_only_the_misspelt_names_are_type_errors(request, monkeypatch):
    api, root = pytest.importorskip("mypy.api"), request.config.rootpath
    monkeypatch.chdir(root)
    said, _, _ = api.run(["-c", RIGHT + "\n".join(WRONG)])
    first = RIGHT.count("\n") + 1
    faulty = [int(line) for line in re.findall(r"^<string>:(\d+): error: .*\[attr-defined\]", said, re.M)]
    assert (faulty, said.count(": error:")) == (list(range(first, first + len(WRONG))), len(WRONG)), said
