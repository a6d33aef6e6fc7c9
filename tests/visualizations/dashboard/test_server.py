from abm.visualizations.dashboard import server


def test_no_wait_is_long_enough_to_disconnect_the_page(monkeypatch):
    monkeypatch.setattr(server.uvicorn.Config, "configure_logging", lambda self: None)
    assert server.configuration(None, "").ws_ping_timeout is None
