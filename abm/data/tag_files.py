"""Tag files, which give each creator any number of tags, such as a film's genres."""

from pathlib import Path

from abm.data.attributes import read_labels
from abm.data.lookups import distinct_pairs
from abm.data.tables.roles import keys

_TAGS = [keys("tag tags"), keys("genre genres category categories topic topics")]


def read_tags(
    path: Path, *, column: str | None, separator: str, encoding: str, multiline_fields: bool | None
) -> tuple[dict[str, list[str]], list[str]]:
    """The ids under each tag, and notes. An id may have several rows, and a field several tags."""
    table = read_labels(path, "tag", _TAGS, column, encoding, multiline_fields)
    table.leave_out(table.equals("tag", ""), "with no tag")
    tagged: dict[str, dict[str, None]] = {}
    for id, field in distinct_pairs(table):
        for tag in filter(None, map(str.strip, field.split(separator))):
            tagged.setdefault(tag, {})[id] = None
    if separator != "," and 2 * sum("," in tag for tag in tagged) > len(tagged):
        table.note('most tags hold a comma. If commas separate them, set creators.tag_separator to ",".')
    return {tag: list(tagged[tag]) for tag in sorted(tagged)}, table.notes
