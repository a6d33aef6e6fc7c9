"""Trains Stable-Baselines3's PPO to run the feed, and compares it with the best fixed policy.

It needs `pip install '.[rl,search]' stable-baselines3`.
"""

import torch
from stable_baselines3 import PPO

import abm

CONTROLS = {"policy.beta": [0.0, 12.0], "policy.top_k": [1, 50]}
WEIGHTS = {"like_rate": 1, "recommendation_diversity": 1, "user_division": -1}


def reward(model):
    measures = model.measures()
    return sum(weight * measures[name] for name, weight in WEIGHTS.items())


def compare(steps=10_000, trials=32, replicates=20, duration=200):
    scenario = abm.Scenario(duration=duration)
    environment = abm.Environment(scenario, CONTROLS, WEIGHTS, every=10)
    torch.set_num_threads(1)
    learner = PPO("MlpPolicy", environment, n_steps=min(steps, 1024), seed=0, device="cpu").learn(steps)

    # The same reward as a measure, recorded after every step.
    scenario = scenario.with_settings({"record.every": 10, "record.measures": {"reward": reward}})
    search = abm.Search(
        scenario,
        maximize="reward",
        summaries={"reward": "time_mean"},
        ranges=CONTROLS,
        trials=trials,
        replicates=min(replicates, 5),
        fresh_replicates=2,
    )
    fixed = search.run().best
    print("The best fixed policy:", fixed)

    # A new seed, since the fixed policy was chosen on the old one.
    arms = {
        "fixed": fixed,
        "learned": environment.arm(lambda observation: learner.predict(observation, deterministic=True)[0]),
        "default": [],
    }
    results = abm.Study(scenario.with_settings({"seed": 2}), arms=arms, replicates=replicates).run()
    for table in (results.means(), results.effects()):
        print(
            table[table["measure"].isin(["reward", *WEIGHTS]) & (table["summary"] == "time_mean")].to_string()
        )
    return results


if __name__ == "__main__":
    compare()
