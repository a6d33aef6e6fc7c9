"""MkDocs hooks that make pages written for GitHub work in the site, with their links to the examples."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    for path in sorted(ROOT.glob("examples/**/*.py")):
        files.append(File.generated(config, path.relative_to(ROOT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    # In a table, GitHub needs a backslash before a pipe in code, and Python-Markdown would show it.
    markdown = re.sub(r"(?m)^\|.*", lambda row: re.sub(r"`[^`]*`", _without_escapes, row[0]), markdown)
    return markdown.replace("](../examples/", "](examples/")


def _without_escapes(code):
    return code[0].replace("\\|", "|")
