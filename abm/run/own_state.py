"""What a researcher's own code has stored on a model and its agents, which copies and checkpoints keep."""

import warnings
from typing import Any

import numpy as np

from abm.agents.cache import own_attributes
from abm.arrays import State
from abm.errors import Caveat, InputError
from abm.settings.scope import SIDES
from abm.storage.archive import check_storable


def own_state(model: Any) -> State:
    return {
        "model": {name: value for name, value in vars(model).items() if name not in model._stock_attributes},
        **{side: model._members(side).attributes() for side in SIDES},
        "platform": own_attributes(model.platform),
        "agents": list(model._all_agents),
        "last_id": model._last_own_id,
        "running": model.running,
        "rng": model.rng.bit_generator.state,
        "random": model.random.getstate(),
    }


def restore_own_state(model: Any, own: State) -> None:
    vars(model).update(own["model"])
    vars(model.platform).update(own["platform"])
    for side in SIDES:
        for row, attributes in own[side].items():
            vars(model._members(side)[row]).update(attributes)
    for agent in own["agents"]:
        # One that is being unpickled with this model gets its attributes only later.
        kept = vars(agent).setdefault("unique_id", None)
        model.register_agent(agent)
        vars(agent).update(model=model, unique_id=kept)
    model._last_own_id, model._running = own["last_id"], own["running"]
    if (name := own["rng"]["bit_generator"]) != type(model.rng.bit_generator).__name__:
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
    for name in () if strict else attributes.keys() - {"memory"}:
        try:
            check_storable(attributes[name], f"model.{name}")
        except InputError as error:
            warnings.warn(f"The checkpoint leaves out model.{name}. {error}", Caveat, stacklevel=4)
            del attributes[name]
    agents = [
        {name: value for name, value in vars(each).items() if name != "model"} for each in own["agents"]
    ]
    return own | {"model": attributes, "agents": agents, "classes": [type(each) for each in own["agents"]]}
