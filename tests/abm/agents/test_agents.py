"""The model and its agents as a Mesa user meets them."""

import gc
import weakref

import mesa
import numpy as np
import pytest
from mesa.agent import AgentSet

import abm
from tests.abm.plain import unit
from tests.abm.runs import MODES, Spy, assert_same_run, everybody, exposures, finished, small


class Stubborn(abm.User):
    def next_taste(self, creator):
        return self.taste


class Follower(abm.Creator):
    def next_style(self, audience):
        self.fans = audience.rows.tolist()
        return 3 * audience.tastes.mean(0) if len(audience) else self.style


def test_they_are_real_mesa_agents():
    model = small()
    assert isinstance(model, mesa.Model) and isinstance(model.users, AgentSet)
    assert all(isinstance(agent, mesa.Agent) for agent in model.agents)
    counts = {kind: len(agents) for kind, agents in model.agents_by_type.items()}
    assert counts == {abm.Platform: 1, abm.User: 12, abm.Creator: 7}
    assert len(set(model.agents.get("unique_id"))) == 20
    assert model.user(3) is model.user("3") is list(model.users)[3]


def test_selecting_and_setting_through_an_agent_set():
    model = small()
    before = model.tastes
    chosen = model.users.select(lambda user: user.taste[0] > 0)
    assert chosen.get("row") == np.flatnonzero(before[:, 0] > 0).tolist()
    chosen.set("taste", [0, 3, 0, 4])
    np.testing.assert_array_equal(model.tastes, np.where(before[:, :1] > 0, [0, 0.6, 0, 0.8], before))
    assert model.agents.select(agent_type=abm.Creator).get("id") == list("0123456")
    assert small().users.shuffle().get("id") == small().users.shuffle().get("id") != model.users.get("id")


def test_a_data_collector_keeps_each_step_as_it_was():
    model, tastes = small(), []
    collector = mesa.DataCollector(
        model_reporters={"polarization": lambda model: model.measures()["polarization"]},
        agent_reporters={"id": "unique_id"},
        agenttype_reporters={abm.User: {"taste": "taste"}},
    )
    for _ in range(11):
        collector.collect(model)
        tastes.append(model.tastes)
        model.step()
    assert collector.get_model_vars_dataframe()["polarization"][[0, 10]].tolist() == list(
        model.history.polarization
    )
    assert len(collector.get_agent_vars_dataframe()) == 11 * 20
    collected = collector.get_agenttype_vars_dataframe(abm.User)["taste"]
    assert collected.index.get_level_values(0).unique().tolist() == list(range(11))
    np.testing.assert_array_equal(np.stack(collected), np.concatenate(tastes))


def test_mesas_run_model_steps_to_the_end():
    model = small()
    model.run_model()
    assert (model.time, model.steps, model.running) == (20, 20, False)
    assert_same_run(model, finished(small()))


@pytest.mark.parametrize("mode", MODES)
def test_a_style_set_by_hand_is_what_the_platform_ranks(mode):
    model = small(mode=mode, policy={"top_k": 1}, creators={"rate": 0})
    model.step()
    model.tastes = np.tile([1, 1, 1, 1], (12, 1))
    model.creator(4).style = [2, 2, 2, 2]
    before = exposures(model.creators)
    model.run()
    assert np.flatnonzero(exposures(model.creators) - before).tolist() == [4]


@pytest.mark.parametrize("taste", [[1, 2], [0, 0, 0, 0], [1, np.nan, 0, 0], [np.inf, 0, 0, 0], "left"])
def test_an_impossible_taste_is_refused_and_changes_nothing(taste):
    model = small()
    with pytest.raises(abm.InputError, match="taste"):
        model.user(0).taste = taste
    np.testing.assert_array_equal(model.tastes, small().tastes)


def test_writing_into_a_copy_is_an_error_and_not_a_silent_loss():
    model = small()
    for vector in (model.user(0).taste, model.tastes, model.styles):
        with pytest.raises(ValueError, match="read-only"):
            vector[0] = 1


@pytest.mark.parametrize("mode", MODES)
def test_a_subclass_governs_only_those_it_is_aimed_at(mode):
    model = small(mode=mode)
    before = model.tastes
    model.set({"users.agent": Stubborn}, who=[1, 5])
    model.run()
    assert np.flatnonzero((model.tastes == before).all(1)).tolist() == [1, 5]
    assert model.agents_by_type[Stubborn].get("row") == [1, 5]
    assert len(model.agents) == 20


def test_a_creators_own_rule_gets_its_audience_as_it_was_before_the_round():
    model = small(creators={"agent": Follower})
    tastes, styles = model.tastes, model.styles
    model.step()
    assert sorted(row for creator in model.creators for row in creator.fans) == list(range(12))
    for creator in model.creators:
        expected = unit(tastes[creator.fans].mean(0)) if creator.fans else styles[creator.row]
        np.testing.assert_allclose(creator.style, expected)


@pytest.mark.parametrize("mode", MODES)
def test_an_agents_step_runs_at_every_whole_time_before_the_record(mode):
    class Leaving(abm.User):
        def step(self):
            if self.model.time == self.row + 1:
                self.remove()

    record = {"every": 1, "measures": {"left": lambda model: len(model.users)}}
    history = small(mode=mode, users={"agent": Leaving}, record=record, duration=12).run()
    assert history["left"].tolist() == list(range(12, -1, -1))


@pytest.mark.parametrize("mode", MODES)
def test_those_who_left_take_no_further_part(mode):
    model = small(mode=mode)
    model.run_until(5)
    user, creator = model.user(0), model.creator(0)
    user.remove(), creator.remove(), creator.remove()
    before = user.exposure, creator.exposure, user.taste.tolist(), creator.style.tolist()
    model.run()
    assert (user.exposure, creator.exposure, user.taste.tolist(), creator.style.tolist()) == before
    assert (user.present, len(model.users), len(model.creators), len(model.agents)) == (False, 11, 6, 18)


def test_faulty_rules_are_named():
    class Lost(abm.User):
        def next_taste(self, creator):
            return None

    class Meddling(abm.User):
        def next_taste(self, creator):
            self.model.set({"policy.beta": 2})

    with pytest.raises(abm.InputError, match=r"Lost\('0'\) returned None"):
        small(users={"agent": Lost}).step()
    with pytest.raises(abm.InputError, match=r"Make other changes in step\(\)"):
        small(users={"agent": Meddling}).step()
    with pytest.raises(abm.InputError, match=r"must be a subclass of abm\.User"):
        small(users={"agent": Follower})


def test_wrong_times_ids_and_agents_are_refused():
    model = small()
    model.run_until(5)
    for time, message in ((4, "the model is at time 5"), (6.5, "whole numbers"), (np.inf, "Cannot run")):
        with pytest.raises(abm.InputError, match=message):
            model.run_until(time)
    with pytest.raises(abm.InputError, match="None of the creators has the id '7'"):
        model.creator(7)
    for look in (model.platform.probabilities, model.platform.scores):
        for stranger in (model.creator(0), 3, small(users={"count": 99}).user(98)):
            with pytest.raises(abm.InputError, match="a user of this model"):
                look(stranger)
    np.testing.assert_array_equal(everybody(finished(model)), everybody(finished(small())))


@pytest.mark.parametrize("mode", MODES)
def test_a_finished_model_is_garbage_collected(mode):
    settings = {"users.agent": Spy, "recommender.kind": "popularity", "record.graphs": 10}
    model = finished(small(abm.at(5, lambda model: model.agents, every=5), mode=mode, **settings))
    references = [weakref.ref(each) for each in (model, model.fork(), model.creator(0))]
    del model
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.parametrize("returned", [float("nan"), None, [1, 2]])
def test_an_impact_that_returns_no_finite_number_is_refused(returned):
    with pytest.raises(abm.InputError, match="one finite number"):
        small(users={"impact": lambda affinity: returned}).step()
