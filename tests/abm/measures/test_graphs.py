import networkx as nx
import numpy as np
import pytest

import abm
from abm.measures.graphs import write_graph

ODD = ["007", "7", "NA", "<script>&amp;", "$x_$", "=1+1", "Björk 日本"]


@pytest.fixture(scope="module")
def model():
    model = abm.Model(abm.Scenario(duration=300, dimensions=4, record={"graphs": [[290, 300]]}))
    model.run()
    return model


def read(path):
    return nx.read_graphml(path) if path.suffix == ".graphml" else nx.read_gexf(path)


def assert_reads_back(graph, path):
    write_graph(graph, path)
    back = read(path)
    assert dict(back.nodes(data=True)) == dict(graph.nodes(data=True))
    for what in ("weight", "likes"):
        assert nx.utils.edges_equal(list(back.edges(data=what)), list(graph.edges(data=what)))


def test_nodes_carry_their_side_and_vector(model):
    graph = model.graph()
    users = {node for node, side in graph.nodes(data="bipartite") if side == 0}
    assert users == {f"user:{n}" for n in range(100)}
    assert all((one in users) != (other in users) for one, other in graph.edges)
    vectors = [[graph.nodes[f"creator:{n}"][f"v{k}"] for k in range(4)] for n in range(50)]
    assert (np.array(vectors) == model.styles).all()


def test_two_poles_are_the_two_clusters_and_the_two_camps(model):
    assert model.state == "bi-polarized"
    nodes = model.graph().nodes
    with_first = (model.tastes @ model.tastes[0] > 0).tolist()
    for what in ("cluster", "camp"):
        assert [nodes[f"user:{n}"][what] == nodes["user:0"][what] for n in range(100)] == with_first


@pytest.mark.parametrize("suffix", [".graphml", ".gexf"])
def test_an_export_reads_back_equal(model, suffix, tmp_path):
    assert_reads_back(model.graph(), tmp_path / f"graph{suffix}")


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore::abm.errors.Caveat")
def test_odd_ids_from_data_stay_text_and_users_stay_apart_from_creators(tmp_path):
    rows = [f"{user},{ODD[(n + k) % 7]}" for n, user in enumerate(ODD) for k in range(4)]
    (tmp_path / "likes.csv").write_text("\n".join(["user,item", *rows]), "utf-8")
    data = {"interactions": tmp_path / "likes.csv"}
    model = abm.Model(abm.Scenario(duration=3, dimensions=2, data=data, record={"graphs": 3}))
    model.run()
    graph = model.graph()
    assert dict(graph.nodes(data="agent_id")) == {
        f"{kind}:{id}": id for kind in ("user", "creator") for id in ODD
    }
    for suffix in (".graphml", ".gexf"):
        assert_reads_back(graph, tmp_path / f"graph{suffix}")


@pytest.mark.parametrize("suffix", [".graphml", ".gexf"])
def test_a_character_that_xml_cannot_hold_is_spelled_out(model, suffix, tmp_path):
    graph = model.graph()
    graph.nodes["user:0"]["label"] = "bell\x07"
    write_graph(graph, tmp_path / f"graph{suffix}")
    assert read(tmp_path / f"graph{suffix}").nodes["user:0"]["label"] == r"bell\x07"
    assert graph.nodes["user:0"]["label"] == "bell\x07"


def test_another_format_is_refused_and_nothing_is_written(model, tmp_path):
    with pytest.raises(abm.InputError, match=r"\.graphml or \.gexf"):
        write_graph(model.graph(), tmp_path / "graph.csv")
    assert not list(tmp_path.iterdir())
