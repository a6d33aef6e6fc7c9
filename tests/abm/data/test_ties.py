"""Each form of a friends file gives the same network."""

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.data.edges import read_edges
from abm.errors import InputError
from tests.abm.data.test_misreadings import seeded, table

GRAPH = nx.gnm_random_graph(10, 18, seed=1)


def ties(pairs):
    return {frozenset(map(str, pair)) for pair in pairs}


def forms(graph):
    """The text of each form, and its `friends.format`."""
    matrix = nx.to_pandas_adjacency(graph, dtype=int)
    lists = [[node, *graph[node]] for node in graph]
    return [
        (table(lists, "", " "), "adjacency"),
        (table(lists, ""), "adjacency"),
        ("\n".join(nx.generate_adjlist(graph)), "adjacency"),
        (matrix.to_csv(), "matrix"),
        (matrix.astype(float).to_csv(sep="\t", index_label="id"), "matrix"),
        (matrix.to_csv(sep=" ", index_label=False), "matrix"),
        (matrix.to_csv(index=False), "matrix"),
        (matrix.to_csv(header=False), "matrix"),
        (matrix.to_csv(header=False, index=False, sep=" "), "matrix"),
        (matrix.to_csv().replace("\n", ",\n"), "matrix"),
        (matrix.replace(0, "").to_csv(), "matrix"),
        (matrix.to_csv(header=False, index=False).replace("\n", ",\n"), "matrix"),
        (table(graph.edges, "source,target"), "edges"),
    ]


@seeded
@given(st.integers(4, 9), st.integers(3, 20), st.integers(0, 99), st.integers(0, 12))
def test_a_form_gives_the_network_or_names_the_key_that_does(saved, size, count, seed, form):
    graph = nx.gnm_random_graph(size, count, seed)
    text, format = forms(graph)[form]
    assert ties(read_edges(saved(text), format=format).pairs) == ties(graph.edges)
    try:
        found = read_edges(saved(text)).pairs
    except InputError as error:
        found = graph.edges if "friends.format" in str(error) else []
    assert ties(found) == ties(graph.edges)


@pytest.mark.parametrize("form", range(6))
@pytest.mark.parametrize("graph", [GRAPH, nx.relabel_nodes(GRAPH, dict(enumerate("abcdefghij")))])
def test_plain_forms_need_no_key(saved, form, graph):
    assert ties(read_edges(saved(forms(graph)[form][0])).pairs) == ties(graph.edges)


@pytest.mark.parametrize("weights", [(-1, 1), (0, 0.5)])
@pytest.mark.parametrize("header", ["source,target,sign", "source,target,weight", "source,target,how", ""])
def test_foes_are_no_friends(saved, header, weights):
    path = saved(table([(*tie, weights[at >= 5]) for at, tie in enumerate(GRAPH.edges)], header))
    friends = ties(list(GRAPH.edges)[5:])
    assert ties(read_edges(path, columns=["1", "2", "3"]).pairs) == friends
    assert ties(read_edges(path, columns=["1", "2"]).pairs) == ties(GRAPH.edges)
    if header.endswith(("sign", "weight")):
        assert ties(read_edges(path).pairs) == friends
    else:
        with pytest.raises(InputError, match=r"friends\.columns"):
            read_edges(path)


@pytest.mark.parametrize(
    "text", ["0\t1,2\n1\t0\n2\t0,1\n", "user,friend,friend2\n0,1,2\n1,2,0\n", "0 1 2\n1 2 3\n2 3 0\n3 0 1\n"]
)
def test_no_friend_is_dropped_in_silence(saved, text):
    with pytest.raises(InputError, match=r"friends\.format"):
        read_edges(saved(text))


def test_a_matrix_with_other_ids_on_its_rows_is_refused(saved):
    with pytest.raises(InputError):
        read_edges(saved(",0,1,2\n0,0,1,1\n1,1,0,0\n5,1,0,0\n"), format="matrix")


def test_the_weights_in_a_bare_matrix_are_not_ids(saved):
    pairs = read_edges(saved("0,1,2\n1,0,0\n2,0,0\n"), format="matrix").pairs
    assert ties(pairs) == ties([(0, 1), (0, 2)])


def test_a_run_takes_the_format_from_its_scenario(saved):
    friends = {"file": saved(forms(GRAPH)[8][0]), "format": "matrix"}
    model = abm.Model(abm.Scenario(users={"count": 10}, friends=friends))
    assert ties(model.component("friends").ties.tolist()) == ties(GRAPH.edges)


@pytest.mark.parametrize("format", [None, "adjacency"])
@pytest.mark.parametrize("rows", ["Ann A,Bo B; Cy C\nBo B,Ann A; Di D\n", "0,1;8;9\n1,2\n2,7;9\n"])
def test_several_friends_in_one_field_are_not_one_id(saved, rows, format):
    with pytest.raises(InputError, match=r"friends\.format"):
        read_edges(saved("user,friends\n" + rows), format=format)


def test_a_colon_after_each_user_is_no_part_of_its_id(saved):
    path = saved(table([[f"{node}:", *GRAPH[node]] for node in GRAPH], "", " "))
    assert ties(read_edges(path).pairs) == ties(GRAPH.edges)


@pytest.mark.parametrize("kind", ["gml", "graphml", "gexf"])
def test_a_graph_in_markup_is_not_read_as_a_table(tmp_path, kind):
    getattr(nx, f"write_{kind}")(GRAPH, path := tmp_path / f"friends.{kind}")
    with pytest.raises(InputError, match="CSV"):
        read_edges(path)


def test_a_multiline_adjacency_list_is_not_read_as_edges(tmp_path):
    nx.write_multiline_adjlist(GRAPH, tmp_path / "friends.txt")
    with pytest.raises(InputError, match="write_edgelist"):
        read_edges(tmp_path / "friends.txt")
