"""A platform that steers: it shortens the list while polarization rises, and lengthens it otherwise."""

import abm


def steer(model):
    polarization, k = model.measures()["polarization"], model.settings.policy.top_k or 50
    # What a function must remember goes in model.memory, which forks and checkpoints keep.
    rising = polarization > model.memory.get("last", 1) + 0.01
    model.memory["last"] = polarization
    model.set({"policy.top_k": max(1, k // 2) if rising else min(50, k + 1)})


study = abm.Study(
    abm.Scenario(duration=200),
    arms={
        "baseline": [],
        "top-5": [abm.at(10, {"policy.top_k": 5})],
        "steered": [abm.at(10, steer, every=10)],
    },
    replicates=20,
)
effects = study.run().effects()
print(effects.query("measure in ['polarization', 'recommendation_diversity']").to_string())
