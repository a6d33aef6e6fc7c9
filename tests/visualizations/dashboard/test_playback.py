from concurrent.futures import ThreadPoolExecutor

from abm.visualizations.dashboard import playback
from abm.visualizations.dashboard.playback import FramePacer, PlaybackModel
from tests.visualizations.dashboard.sessions import session_of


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
