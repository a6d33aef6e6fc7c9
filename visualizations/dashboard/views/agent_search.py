"""Finds agents by their id, or by words of their name."""

import unicodedata

from abm.run.model_view import PopulationView


def matching_rows(population: PopulationView, query: str) -> list[int]:
    """The agent with this id, and then those whose name holds every word, the shortest first.

    Case, accents, punctuation and the order of the words do not matter.
    """
    by_id = [population.rows_by_id[query]] if query in population.rows_by_id else []
    words = _plain(query).split()
    if not words:
        return by_id
    rows = [row for row in range(len(population)) if row not in by_id]
    if by_id:  # an agent with no name goes by its id, and 17 is not 117
        rows = [row for row in rows if population.name_of(row) != population.id_of(row)]
    names = {row: _plain(population.name_of(row)) for row in rows}
    found = [row for row, name in names.items() if all(word in name for word in words)]
    return by_id + sorted(found, key=lambda row: (names[row].split() != words, len(names[row])))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each if each.isalnum() else " " for each in letters if not unicodedata.combining(each))
