"""Finds agents by their id, or by words of their name."""

import unicodedata

from abm.run.model_view import PopulationView


def matching_rows(population: PopulationView, query: str) -> list[int]:
    """The agent with this id or, failing that, those whose name holds every word, the shortest first.

    Case, accents, punctuation and the order of the words do not matter.
    """
    if query in population.rows_by_id:
        return [population.rows_by_id[query]]
    words = _plain(query).split()
    if not words:
        return []
    names = {row: _plain(population.name_of(row)) for row in range(len(population))}
    found = [row for row, name in names.items() if all(word in name for word in words)]
    exact = [row for row in found if names[row].split() == words]
    return exact or sorted(found, key=lambda row: len(names[row]))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each if each.isalnum() else " " for each in letters if not unicodedata.combining(each))
