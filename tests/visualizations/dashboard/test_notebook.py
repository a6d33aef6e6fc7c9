import solara.server.telemetry
from IPython.core.formatters import DisplayFormatter

import abm


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def test_a_notebook_gets_a_widget_whose_step_button_works_and_that_reports_to_nobody(monkeypatch):
    reports = []
    monkeypatch.setattr(solara.server.telemetry, "jupyter_start", lambda: reports.append("started"))
    widget = abm.dashboard(abm.Scenario(duration=7))
    assert "application/vnd.jupyter.widget-view+json" in DisplayFormatter().format(widget)[0]
    (step,) = [each for each in descendants(widget) if list(getattr(each, "children", ())) == ["Step"]]
    step.fire_event("click", {})
    labels = [field["label"] for each in descendants(widget) for field in getattr(each, "fields", ())]
    assert "Time 1 of 7" in labels
    assert reports == []
