from concurrent.futures import ThreadPoolExecutor

from abm.visualizations.dashboard import playback
from abm.visualizations.dashboard.playback import FramePacer, PlaybackModel
from tests.visualizations.dashboard.sessions import do, session_of


def test_play_takes_one_step_for_each_frame_drawn_and_the_step_button_never_waits(monkeypatch):
    monkeypatch.setattr(playback, "_FRAME_TIMEOUT", 0)
    pacer = FramePacer()
    model = PlaybackModel(session_of(), pacer)
    with ThreadPoolExecutor(1) as play:
        for frames in (1, 2):
            pacer.drawn()
            for _ in range(3):
                play.submit(model.step).result()
            assert model.time == frames
    model.step()
    assert model.time == 3


def test_a_step_left_over_from_before_reset_moves_nothing():
    session, pacer = session_of(), FramePacer()
    old = PlaybackModel(session, pacer)
    old.step()
    new = PlaybackModel(session, pacer)
    old.step()
    assert new.time == session.run.time == 0


def test_play_that_sleeps_through_reset_leaves_the_new_run_at_its_start():
    session, pacer = session_of(), FramePacer()
    with ThreadPoolExecutor(1) as play, ThreadPoolExecutor(1) as next_play:
        play.submit(PlaybackModel(session, pacer, reset=False).step).result()
        new = PlaybackModel(session, pacer)
        play.submit(new.step).result()
        assert new.time == 0
        new.step()
        next_play.submit(new.step).result()
    assert new.time == 2


def test_play_ends_when_its_buttons_leave_the_page_and_never_moves_a_run_that_was_brought_back():
    session, pacer = session_of(), FramePacer()
    do(session, "step")
    model = PlaybackModel(session, pacer)
    model.step()
    do(session, "restore")
    model.step()
    assert (session.run.time, session.set_aside[0].time) == (1, 1)
    pacer.close()
    do(session, "restore")
    model.step()
    assert session.run.time == 1 and not model.running
