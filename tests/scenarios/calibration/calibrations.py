"""A calibration with a closed form, and a way to run one without the report, which is slow to draw.

Users start at 0 and see only a creator at 1. Under persuasion their mean is 1 − (1 − rate)^t.
"""

import abm
from abm.scenarios.calibration.calibration_runner import CalibrationRunner

FILE = """
duration = 4
axes = ["x"]
theories = ["persuasion", "assimilation"]
space = { kind = "flat", neutral_distance = 0.5 }
data.position_range = [0, 1]
users = { count = 4, groups.all = { mean = [0], spread = 0 } }
creators = { count = 1, rate = 0, groups.all = { mean = [1], spread = 0 } }
record = { every = 2, snapshots = 0 }

[arms]
baseline = {}
no-feed.interventions = [{ at = 2, set.policy.slate = 0 }]

[calibrate]
waves = 2
samples = 20
fresh = 20
ranges = { users.rate = [0.0, 0.5], policy.beta = [0.5, 2.0] }
targets = [{ measure = "user_mean[x]", time = 2, value = 0.36, error = 0.016 }]
predictions = [{ measure = "user_mean[x]", time = 4, arm = "no-feed", against = "baseline" }]
"""
RATE, ERROR_OF_THE_RATE = 0.2, 0.01
ONE_THEORY = {"theories": ["persuasion"]}


def loaded(folder, changes=None):
    (folder / "line.toml").write_text(FILE)
    return abm.Calibration.load(folder / "line.toml", changes)


def run(calibration, folder, workers=1, scheduler=None):
    CalibrationRunner(calibration._problem, workers, scheduler, progress=False).run(folder)
    return abm.CalibrationResults(folder)
