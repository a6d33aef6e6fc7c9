"""What our classes inherit from Mesa works, or is refused clearly. CI runs this on Mesa 3.3 and 3.5."""

import copy
import inspect
import pickle

import mesa
import numpy as np
import pytest
from mesa.agent import AgentSet

import abm
from tests.abm.runs import MODES, assert_same_run, finished, small

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::PendingDeprecationWarning")


class Regulator(mesa.Agent):
    def __init__(self, model, fine=1):
        super().__init__(model)
        self.fine = fine


class Stepping(abm.Model):
    def __init__(self, scenario=None, label="mine"):
        super().__init__(scenario or small().scenario)
        self.label, self.times = label, []

    def step(self):
        super().step()
        self.times.append(self.time)


def test_every_public_member_is_one_that_these_tests_cover():
    """A later Mesa that adds a member fails here, until somebody has tried it."""
    known = """
        agent_types agents agents_by_type deregister_agent register_agent remove_all_agents random
        reset_randomizer reset_rng rng run_model running step steps agent_id_counter batch
        clear_all_subscriptions data_registry notify observables observe run_for run_until scenario
        schedule_event schedule_recurring subscribers suppress time unobserve
        advance create_agents from_dataframe remove
        add agg clear count discard do get groupby index isdisjoint map pop select set shuffle shuffle_do sort
        to_list
    """
    members = {name for owner in (mesa.Model(), mesa.Agent, AgentSet) for name in dir(owner)}
    assert {name for name in members if not name.startswith("_")} <= set(known.split())


def test_what_cannot_work_says_what_to_do_instead():
    model = small()
    for attempt, message in (
        (lambda: model.schedule_event(print, at=1), r"abm\.at"),
        (lambda: model.schedule_recurring(print, None), r"abm\.at"),
        *((lambda name=name: getattr(model, name)("time"), "no Mesa signals") for name in SIGNALS),
        (lambda: abm.User.create_agents(model, 3), "users.count"),
        (lambda: abm.Creator.from_dataframe(model, None), "makes each Creator itself"),
        (lambda: abm.User(model, 3), "makes each User itself"),
        (lambda: abm.Platform(model), "makes each Platform itself"),
        (model.platform.remove, "cannot be removed"),
        (lambda: setattr(model, "time", 5), "run_until"),
    ):
        with pytest.raises(abm.InputError, match=message):
            attempt()
    assert_same_run(finished(model), finished(small()))


SIGNALS = ("observe", "unobserve", "batch", "suppress", "clear_all_subscriptions")


def test_an_agent_prints_with_its_own_id():
    model = small()
    assert f"{model.user(3)} {model.creator(2)} {model.platform}" == "User('3') Creator('2') Platform()"


def test_removing_and_deregistering_agents():
    model = small()
    Regulator(model)
    model.deregister_agent(model.user(0))
    model.remove(model.creators.select(at_most=2))
    assert (len(model.users), len(model.creators), model.user(0).present) == (11, 5, False)
    with pytest.raises(abm.InputError, match="has left"):
        model.register_agent(model.user(0))
    model.remove_all_agents()
    assert list(model.agents) == [model.platform]
    with pytest.warns(abm.Caveat, match="no users left"):
        model.run()


@pytest.mark.parametrize(
    "agents",
    [
        lambda model: model.users,
        lambda model: model.users.select(lambda user: True).sort("row").shuffle(),
        lambda model: model.agents_by_type[abm.User],
        lambda model: model.agents.groupby(type).groups[abm.User] | model.users,
        lambda model: Regulator.create_agents(model, 12) and model.agents.select(agent_type=Regulator),
    ],
)
@pytest.mark.parametrize("verb", ["do", "shuffle_do", "map"])
def test_an_agent_removed_earlier_in_a_pass_is_not_activated(agents, verb):
    chosen, active = agents(small()), []
    everybody = list(chosen)

    def remove_the_others(agent):
        active.append(agent)
        for other in everybody:
            if other is not agent:
                other.remove()

    getattr(chosen, verb)(remove_the_others)
    assert (len(everybody), len(active)) == (12, 1)


def test_the_rest_of_an_agent_set():
    model = small()
    users, first = model.users, model.user(0)
    assert users.agg("row", max) == 11 and users.index(first) == 0 and users.count(first) == 1
    assert users.isdisjoint(model.creators) and len(users - users.select(at_most=3)) == 9
    assert users.groupby(lambda user: user.row % 2).count() == {0: 6, 1: 6}
    users.do("step").do("advance").discard(first)
    users.remove(users[0]), users.add(first), users.pop()
    assert len(users) == 10
    users.clear()
    assert (len(users), len(model.users)) == (0, 12)  # a set is a selection, as in Mesa
    assert (first.rng, first.random) == (model.rng, model.random)
    assert getattr(first, "scenario", model.scenario) is model.scenario


@pytest.mark.parametrize(
    "copier", [abm.Model.fork, copy.deepcopy, copy.copy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_has_the_subclass_its_attributes_and_the_researchers_own_agents(copier):
    model = Stepping(label="original")
    model.run_until(4)
    model.regulator, model.user(1).pos = Regulator(model, fine=3), (2, 3)
    model.regulator.watched = model.creators.select(at_most=2)
    model.reset_rng(np.random.Generator(np.random.MT19937(1))), model.reset_randomizer(5)
    twin = copier(model)
    assert (type(twin), twin.label, twin.times, twin.user(1).pos) == (
        Stepping,
        "original",
        [1, 2, 3, 4],
        (2, 3),
    )
    assert twin.agents_by_type[Regulator][0] is twin.regulator is not model.regulator
    assert twin.regulator.model is twin and list(twin.regulator.watched) == [twin.creator(0), twin.creator(1)]
    Regulator(twin)
    assert (
        sorted(twin.agents.get("unique_id"))[:4] == [-2, -1, 0, 1]
        and len(set(twin.agents.get("unique_id"))) == 22
    )
    assert (twin.rng.random(), twin.random.random()) == (model.rng.random(), model.random.random())
    assert_same_run(finished(twin), finished(model))
    assert twin.times == model.times and twin.times is not model.times


def test_a_pickled_agent_brings_its_model():
    model = small()
    regulator = Regulator(model)
    regulator.favourite = model.creator(2)
    copied = pickle.loads(pickle.dumps(regulator))
    assert (copied.unique_id, copied.favourite) == (-1, copied.model.creator(2))
    assert copied in copied.model.agents


def test_a_checkpoint_keeps_them_too_and_names_what_it_cannot(tmp_path):
    model = Stepping()
    model.run_until(2)
    model.datacollector = mesa.DataCollector()
    Regulator(model, fine=3)
    with pytest.warns(abm.Caveat, match=r"leaves out model\.datacollector"):
        model.save(tmp_path / "run")
    loaded = Stepping.load(tmp_path / "run", code=[Regulator])
    assert (loaded.times, loaded.agents_by_type[Regulator].get(["fine", "unique_id"])) == ([1, 2], [[3, -1]])


@pytest.mark.parametrize("mode", MODES)
def test_every_way_of_running_goes_through_an_overridden_step(mode):
    class ByRunFor(Stepping):
        def step(self):
            self.run_for(1)
            self.times.append(self.time)

    scenario = small(mode=mode).scenario
    for kind in (Stepping, ByRunFor):
        for run in (
            kind.run,
            kind.run_model,
            lambda model: (model.step(), model.run_for(4), model.run_until(20)),
        ):
            run(model := kind(scenario))
            assert model.times == list(range(1, 21))
            assert_same_run(model, finished(small(mode=mode)))


def test_running_set_to_false_stops_a_run():
    class Stopping(Stepping):
        def step(self):
            super().step()
            self.running = self.time < 3

    class Idle(Stepping):
        def step(self):
            pass

    assert finished(Stopping()).time == 3
    with pytest.warns(abm.Caveat, match="running to False"):
        history = small(abm.at(4, lambda model: setattr(model, "running", False))).run()
    assert history["time"].tolist() == [0, 4]
    with pytest.raises(abm.InputError, match="did not advance"):
        Idle().run()


def test_batch_run_varies_settings_and_gives_the_final_measures():
    parameters = {"scenario": [small().scenario], "replicate": [0, 1], "policy.beta": [0, 5]}
    rows = mesa.batch_run(abm.Model, parameters, display_progress=False)
    assert len(rows) == 4
    for row in rows:
        final = small(replicate=row["replicate"], policy={"beta": row["policy.beta"]}).run().iloc[-1]
        assert (row["time"], row["polarization"]) == (20, final["polarization"])


def batch_results(parameters, **options):
    rows = mesa.batch_run(abm.Model, {"scenario": [small().scenario]} | parameters, **options)
    return [row["polarization"] for row in rows]


def final_polarization(**options):
    return abm.Model(small().scenario, **options).run()["polarization"].iloc[-1]


def test_batch_run_varies_the_seed_and_repeats_no_run_in_its_iterations():
    has_rng = "rng" in inspect.signature(mesa.batch_run).parameters
    twice = {"rng": [None, None]} if has_rng else {"iterations": 2}
    expected = [
        final_polarization(seed=seed, replicate=replicate) for replicate in (0, 10**6) for seed in (1, 2)
    ]
    assert batch_results({"seed": [1, 2]}, **twice) == expected
    assert len(set(expected)) == 4 and final_polarization(rng=2) == expected[1]
    if has_rng:
        assert batch_results({}, rng=[1, 2]) == expected[:2]
    with pytest.raises(abm.InputError, match="only one"):
        abm.Model(seed=1, rng=2)


def test_a_batch_run_that_hides_its_iteration_is_refused_and_other_models_need_none_of_it(monkeypatch):
    monkeypatch.delattr(mesa.batchrunner, "_model_run_func")
    assert small().time == 0
    with pytest.raises(abm.InputError, match="iteration"):
        exec("abm.Model()", {"__name__": "mesa.batchrunner", "abm": abm})
