import solara.server.telemetry
from IPython.core.formatters import DisplayFormatter

import abm


def descendants(widget):
    yield widget
    for child in (*getattr(widget, "children", ()), *getattr(widget, "items", ())):
        yield from descendants(child)


def markup_of(widget):
    return getattr(widget, "attributes", {}).get("innerHTML", "") or getattr(widget, "unsafe_innerHTML", "")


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


def test_a_failing_component_shows_its_cause_in_its_own_place_and_is_tried_again_at_the_next_frame():
    def fails_at_one(model):
        return solara.Text(f"first {1 / (int(model.time) - 1):g}")

    @solara.component
    def Inner():
        raise KeyError("<b>")

    components = [fails_at_one, lambda model: solara.Column([Inner()]), lambda model: 5, lambda model: None]
    components.append(lambda model: solara.Text(f"last {model.time:g}"))
    widget = abm.dashboard(abm.Scenario(duration=7), components=components)
    fields = next(each for each in descendants(widget) if hasattr(each, "fields"))
    fields.vue_act({"name": "view", "value": "Yours"})
    (step,) = [each for each in descendants(widget) if list(getattr(each, "children", ())) == ["Step"]]
    for first, last in (("first -1", "last 0"), ("ZeroDivisionError", "last 1"), ("first 1", "last 2")):
        shown = " ".join(each if isinstance(each, str) else markup_of(each) for each in descendants(widget))
        assert [part for part in (first, "&lt;b&gt;", "TypeError", last) if part not in shown] == []
        step.fire_event("click", {})
