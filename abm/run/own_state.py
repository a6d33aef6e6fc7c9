"""What a researcher's own code has stored on a model and its agents, which copies and checkpoints keep."""

import warnings
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from abm.agents.cache import AgentCache, own_attributes
from abm.arrays import State
from abm.errors import Caveat, InputError
from abm.state.mesa_versions import last_own_id, own_agents, restore_own_agents
from abm.storage.archive import check_storable


def own_state(model: Any, caches: Sequence[AgentCache[Any]], stock_attributes: Container[str]) -> State:
    """`caches` has the users and the creators. `stock_attributes` are those that every model has."""
    return {
        "model": {name: value for name, value in vars(model).items() if name not in stock_attributes},
        **{cache.population.side: cache.attributes() for cache in caches},
        "platform": own_attributes(model.platform),
        "agents": own_agents(model),
        "last_id": last_own_id(model),
        "running": model.running,
        "rng": model.rng.bit_generator.state,
        "random": model.random.getstate(),
    }


def restore_own_state(model: Any, caches: Sequence[AgentCache[Any]], own: State) -> None:
    """All but "running", which the model sets itself."""
    vars(model).update(own["model"])
    vars(model.platform).update(own["platform"])
    for cache in caches:
        for row, attributes in own[cache.population.side].items():
            vars(cache[row]).update(attributes)
    restore_own_agents(model, own["agents"], own["last_id"])
    name = own["rng"]["bit_generator"]
    if name != type(model.rng.bit_generator).__name__:
        kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
        model.rng = np.random.Generator(kinds[name]())
    version, words, gauss = own["random"]
    model.rng.bit_generator.state = own["rng"]
    model.random.setstate((version, tuple(words), gauss))


def storable(own: State, *, strict: bool) -> State:
    """`own` for an archive.

    Unless `strict`, an attribute of the model that none can hold is left out, and named.
    """
    attributes = dict(own["model"])
    may_be_left_out = set() if strict else attributes.keys() - {"memory"}
    for name in may_be_left_out:
        try:
            check_storable(attributes[name], f"model.{name}")
        except InputError as error:
            warnings.warn(f"The checkpoint leaves out model.{name}. {error}", Caveat, stacklevel=4)
            del attributes[name]
    agents = [
        {name: value for name, value in vars(each).items() if name != "model"} for each in own["agents"]
    ]
    return own | {"model": attributes, "agents": agents, "classes": [type(each) for each in own["agents"]]}
