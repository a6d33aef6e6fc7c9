from concurrent.futures import ThreadPoolExecutor

from abm.visualizations.dashboard import playhead
from abm.visualizations.dashboard.playhead import Pace, Playhead
from tests.visualizations.dashboard.desks import desk_of


def test_play_takes_one_step_for_each_frame_drawn_and_the_step_button_never_waits(monkeypatch):
    monkeypatch.setattr(playhead, "_PATIENCE", 0)
    pace = Pace()
    model = Playhead(desk_of(), pace)
    with ThreadPoolExecutor(1) as play:
        for frames in (1, 2):
            pace.drawn()
            for _ in range(3):
                play.submit(model.step).result()
            assert model.time == frames
    model.step()
    assert model.time == 3


def test_a_step_left_over_from_before_reset_moves_nothing():
    desk, pace = desk_of(), Pace()
    old = Playhead(desk, pace)
    old.step()
    new = Playhead(desk, pace)
    old.step()
    assert new.time == desk.run.time == 0
