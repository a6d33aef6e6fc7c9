"""The examples in the manual and in examples/ run, and the manual's links lead somewhere."""

import importlib.util
import inspect
import json
import re
import runpy
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import abm
from abm.run.catalogue import MEASURES
from abm.run.rounds import play_round
from abm.state.clock import Order

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def manual(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in re.findall(r"^```\w+\n# (\S+\.toml)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        Path(name).write_text(text, "utf-8")
    Path("example.py").write_text("\n".join(blocks(page, "python")), "utf-8")
    try:
        runpy.run_path("example.py", run_name="__main__")
    except (ModuleNotFoundError, abm.InputError) as error:
        if "torch" in str(error) and not importlib.util.find_spec("torch"):
            pytest.skip("PyTorch is not installed")
        raise


@pages_with("toml")
def test_scenario_examples_load(page, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(text, "utf-8")
        assert abm.Study.load(tmp_path / "example.toml").arms


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_example_scripts_print_their_effects(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert "effect" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_scenario_reference_is_what_the_settings_say():
    written = runpy.run_path(str(ROOT / "docs" / "scenario.py"))["page"]()
    assert written == (ROOT / "docs" / "scenario.md").read_text("utf-8"), "run python docs/scenario.py"


def test_the_manual_shows_the_strategic_creator_as_it_is_in_under_40_lines():
    script = (ROOT / "examples" / "strategic_creator.py").read_text("utf-8")
    assert len(script.splitlines()) < 40
    assert script[script.index("class") : script.index("\n\ndef ")] in (
        ROOT / "docs" / "extending.md"
    ).read_text("utf-8")


def test_the_manual_names_every_measure_and_every_public_name():
    assert [name for name in MEASURES if f"`{name}`" not in manual("measures")] == []
    assert [name for name in abm.__all__ if f"`{name}`" not in manual("architecture")] == []


def test_the_manual_shows_the_round_and_the_order_of_events_as_they_are():
    assert inspect.getsource(play_round).rpartition('"""\n')[2] in manual("architecture")
    listed = re.findall(r"^\| (−?\d+) \|", manual("model"), re.M)
    assert [int(number.replace("−", "-")) for number in listed] == list(Order)


def test_the_api_reference_lists_every_public_name():
    assert sorted(re.findall(r"^::: abm\.(\w+)", (ROOT / "docs/api.md").read_text("utf-8"), re.M)) == sorted(
        abm.__all__
    )


def test_the_site_builds_with_a_search_index_and_loads_nothing_from_elsewhere(tmp_path):
    pytest.importorskip("mkdocs")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path], cwd=ROOT, check=True)
    index = json.loads((tmp_path / "search/search_index.json").read_bytes())
    documented = {entry["location"].partition("#")[2] for entry in index["docs"]}
    assert {f"abm.{name}" for name in abm.__all__} | {"abm.Study.run", "abm.Results.effects"} <= documented
    for page in tmp_path.glob("*.html"):
        assert not re.search(r"<(script|link|img)[^>]+(src|href)=\"(https?:)?//", page.read_text("utf-8"))


def test_the_citation_has_the_packages_version():
    assert f"\nversion: {version('dualdrift')}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
