import hashlib
import json
import shutil
import ssl
import subprocess
import threading
import tomllib
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from abm.cli.data_commands import app
from abm.data import downloads
from abm.data.loading import load_interactions
from abm.errors import InputError
from abm.settings.data_keys import DataSettings


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture
def ratings(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("user,item,rating,[red]\nann,a,5\nann,b,3\nbob,a,4\nbob,,4\n")
    return path


def test_inspect_as_json(ratings):
    found = json.loads(run("inspect", ratings, "--json"))
    assert [found[key] for key in ("users", "items", "interactions", "likes", "rows")] == [2, 2, 3, 2, 4]
    assert found["columns"] == {"user": "user", "item": "item", "rating": "rating"}
    assert found["left_out"] == {"with no item": 1}


def test_inspect_prints_the_reasons_and_leaves_markup_alone(ratings):
    printed = " ".join(run("inspect", ratings).split())
    assert "interactions 3" in printed
    assert "left out 1 row with no item (the first is line 5)" in printed
    assert "not used: [red]" in printed


@pytest.mark.parametrize(
    "setting", ["data.like_threshold=3", "data.columns=user,item", 'data.columns=["user", 2]']
)
def test_inspect_takes_data_settings(ratings, setting):
    assert json.loads(run("inspect", ratings, "--json", "--set", setting))["likes"] == 3


@pytest.mark.parametrize(
    "setting", ["data.encoding=hex", "data.columns=user", "data.rating_scale=5", "policy.beta=2"]
)
def test_inspect_names_a_wrong_setting(ratings, setting):
    with pytest.raises(InputError, match=setting.partition("=")[0]):
        run("inspect", ratings, "--set", setting)


def self_signed(folder):
    if not shutil.which("openssl"):
        pytest.skip("no openssl on PATH")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=site"
    subprocess.run([*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=folder, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "certificate.pem", folder / "key.pem")
    return context


@pytest.fixture
def site(tmp_path, monkeypatch, request):
    """A local server in place of GroupLens. Yields the one archive that it holds."""
    scheme = getattr(request, "param", "http")
    archive = tmp_path / "site/movielens/ml-100k.zip"
    archive.parent.mkdir(parents=True)
    with zipfile.ZipFile(archive, "w") as packed:
        packed.writestr("ml-100k/u.data", "1\t5\t4\t881250949\n")
        packed.writestr("ml-100k/u.item", "5|Léon|1994\n".encode("latin-1"))
    checksum = "sha256:" + hashlib.sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setitem(
        downloads.DATA_SETS, "ml-100k", replace(downloads.DATA_SETS["ml-100k"], checksum=checksum)
    )
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        if scheme == "https":
            server.socket = self_signed(tmp_path).wrap_socket(server.socket, server_side=True)
        monkeypatch.setattr(downloads, "SITE", f"{scheme}://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield archive
        server.shutdown()


def test_fetch_prints_settings_that_work_and_downloads_once(site, tmp_path):
    printed = run("fetch", "ml-100k", "--out", tmp_path / "data")
    settings = DataSettings(**tomllib.loads(printed[printed.index("[data]") :])["data"])
    assert load_interactions(settings).item_names == ("Léon",)
    site.unlink()
    assert run("fetch", "ml-100k", "--out", tmp_path / "data") == printed


@pytest.mark.parametrize(("name", "message"), [("ml-100k", "checksum"), ("ml-1m", "Cannot download")])
def test_a_failed_fetch_leaves_nothing(site, tmp_path, name, message):
    site.write_bytes(site.read_bytes() + b"changed")
    with pytest.raises(InputError, match=message):
        run("fetch", name, "--out", tmp_path / "data")
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.parametrize("site", ["https"], indirect=True)
def test_a_certificate_error_gives_two_ways_on_and_both_work(site, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"certificate.*REQUESTS_CA_BUNDLE") as refusal:
        run("fetch", "ml-100k", "--out", tmp_path / "data")
    url, wanted = f"{downloads.SITE}movielens/ml-100k.zip", tmp_path / "data/ml-100k/u.data"
    assert f"download {url} in a browser, and unzip it so that {wanted} exists" in str(refusal.value)
    assert hashlib.sha256(site.read_bytes()).hexdigest() in str(refusal.value)

    shutil.unpack_archive(site, tmp_path / "data")
    assert wanted.as_posix() in run("fetch", "ml-100k", "--out", tmp_path / "data")

    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "certificate.pem"))
    run("fetch", "ml-100k", "--out", tmp_path / "trusted")
    assert (tmp_path / "trusted/ml-100k/u.data").read_bytes() == wanted.read_bytes()


def test_fetch_refuses_a_wrong_name_and_a_folder_in_use(site, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'ml-100k'"):
        run("fetch", "ml100k", "--out", tmp_path)
    (tmp_path / "ml-100k").mkdir()
    with pytest.raises(InputError, match="holds something else"):
        run("fetch", "ml-100k", "--out", tmp_path)


def test_loose_files_arrive_together_or_not_at_all(site, tmp_path, monkeypatch):
    files = {"ratings.dat": b"1::05::7::1365029107\n", "movies.dat": "05::Léon (1994)::Crime\n".encode()}
    checksums = {name: "sha256:" + hashlib.sha256(content).hexdigest() for name, content in files.items()}
    local = replace(
        downloads.DATA_SETS["movietweetings"], address=f"{downloads.SITE}movielens/", checksums=checksums
    )
    monkeypatch.setitem(downloads.DATA_SETS, "movietweetings", local)
    site.with_name("ratings.dat").write_bytes(files["ratings.dat"])
    with pytest.raises(InputError, match=r"Cannot download \S+movies.dat(.|\n)*save them in"):
        run("fetch", "movietweetings", "--out", tmp_path / "data")
    assert list((tmp_path / "data").iterdir()) == []

    site.with_name("movies.dat").write_bytes(files["movies.dat"])
    printed = run("fetch", "movietweetings", "--out", tmp_path / "data")
    settings = DataSettings(**tomllib.loads(printed[printed.index("[data]") :])["data"])
    assert load_interactions(settings).item_names == ("Léon (1994)",)
