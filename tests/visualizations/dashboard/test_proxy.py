"""The dashboard as on JupyterHub: behind a proxy, and with no home folder to write to."""

import re
import select
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from playwright.sync_api import expect

from tests.visualizations.dashboard.conftest import served

pytestmark = pytest.mark.xdist_group("browser")

PREFIX = "/user/ann/proxy/8765"


class StripPrefix(StreamRequestHandler):
    """Forwards one request or websocket without its prefix. Anything outside the prefix is not found."""

    rbufsize = 0

    def handle(self):
        head = b"".join(iter(lambda: self.rfile.readline().rstrip() + b"\r\n", b"\r\n"))
        head, found = re.subn(rf"^(\w+ ){PREFIX}/".encode(), rb"\1/", head)
        with suppress(ConnectionError):
            if not found:
                self.request.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
                return
            with socket.create_connection(("127.0.0.1", self.server.target)) as server:
                server.sendall(head.replace(b"Connection: keep-alive", b"Connection: close") + b"\r\n")
                other = {server: self.request, self.request: server}
                while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)


@pytest.fixture
def address(browser, tmp_path):
    (tmp_path / "file").touch()
    variables = {"SOLARA_ROOT_PATH": f"{PREFIX}/", "SOLARA_HOME": str(tmp_path / "file/solara")}
    with served(tmp_path, **variables) as direct, ThreadingTCPServer(("127.0.0.1", 0), StripPrefix) as proxy:
        proxy.target, proxy.daemon_threads = int(direct.rpartition(":")[2]), True
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}{PREFIX}"
        proxy.shutdown()


def test_every_asset_the_websocket_and_the_download_go_through_the_prefix(visit):
    page = visit()
    page.get_by_role("button", name="Step").click()
    expect(page.locator(".is-clock")).to_contain_text("Time 1 of")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download scenario").click()
    assert "seed = 3" in download.value.path().read_text("utf-8")
