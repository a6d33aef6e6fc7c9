"""PyTorch's modules, optimizers and tensors, and a few other objects, as data that an archive can hold.

No code is stored. A module's class is stored by name, and looked up among the subclasses of `nn.Module` that
the program has already defined. Nothing is imported for it but PyTorch, and no constructor of it is called.
"""

import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from abm.errors import InputError

_ACTIVATIONS = ("relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "sigmoid", "tanh")
_TORCH_HOMES = ("torch.nn.modules.", "torch.optim.")
_SPARSE = {
    kind.__name__: kind for kind in (sparse.csr_array, sparse.csc_array, sparse.csr_matrix, sparse.csc_matrix)
}


def taken_apart(value: Any) -> tuple[str, Any] | None:
    """The name of an object's form and its parts, or None if it has no stored form."""
    if type(value) in (set, tuple):
        return type(value).__name__, list(value)
    if type(value) in _SPARSE.values():
        return "sparse", [type(value).__name__, value.data, value.indices, value.indptr, value.shape]
    if isinstance(value, np.random.Generator) and isinstance(value.bit_generator, np.random.PCG64):
        return "numpy generator", value.bit_generator.state
    return _torch_parts(value, sys.modules["torch"]) if "torch" in sys.modules else None


def _torch_parts(value: Any, torch: Any) -> tuple[str, Any] | None:
    if type(value) in (torch.Tensor, torch.nn.Parameter):
        plain = value.detach().cpu()
        if plain.layout == torch.strided:
            indices = None
            numbers = plain
        else:
            entries = plain.to_sparse().coalesce()
            indices, numbers = entries.indices(), entries.values()
        return "tensor", {
            "numbers": (numbers.float() if numbers.dtype == torch.bfloat16 else numbers).numpy(),
            "sparse": None if indices is None else [indices.numpy(), list(value.shape), str(value.layout)],
            "dtype": value.dtype,
            "device": value.device,
            "parameter": type(value) is torch.nn.Parameter,
            "requires_grad": value.requires_grad and value.is_leaf,
        }
    if isinstance(value, torch.device | torch.dtype):
        return type(value).__name__, str(value).removeprefix("torch.")
    if isinstance(value, torch.Generator) and value.device.type == "cpu":
        return "torch generator", value.get_state()
    for home, functions in (("functional", torch.nn.functional), ("torch", torch)):
        for name in _ACTIVATIONS:
            if value is getattr(functions, name, None):
                return "activation", [home, name]
    for form, base in _bases(torch).items():
        if isinstance(value, base) and _is_rebuilt(type(value)):
            attributes = without_empty_hooks(value.__getstate__() or {})
            return form, [type(value).__module__, type(value).__qualname__, dict(attributes)]
    return None


def without_empty_hooks(attributes: dict[str, Any]) -> dict[str, Any]:
    """The many tables of hooks that every `nn.Module` has differ between versions of PyTorch."""
    return {
        name: value
        for name, value in attributes.items()
        if not (name.startswith("_") and "hook" in name and (value is None or isinstance(value, OrderedDict)))
        or value
    }


def put_together(form: str, parts: Any) -> Any:
    """Undo `taken_apart`."""
    if form in ("set", "tuple"):
        return (set if form == "set" else tuple)(parts)
    if form == "sparse":
        matrix = _SPARSE[parts[0]](tuple(parts[1:4]), shape=parts[4])
        matrix.check_format()
        return matrix
    if form == "numpy generator":
        rng = np.random.default_rng()
        rng.bit_generator.state = parts
        return rng
    import torch

    makers: dict[str, Callable[[], Any]] = {
        "tensor": lambda: _tensor(parts, torch),
        "device": lambda: _device(parts, torch),
        "dtype": lambda: {name: x for name, x in vars(torch).items() if isinstance(x, torch.dtype)}[parts],
        "torch generator": lambda: torch.Generator().set_state(parts),
        "activation": lambda: getattr(
            torch if parts[0] == "torch" else torch.nn.functional, _ACTIVATIONS[_ACTIVATIONS.index(parts[1])]
        ),
    }
    return makers[form]() if form in makers else _instance(form, *parts, torch=torch)


def _device(name: str, torch: Any) -> Any:
    device = torch.device(name)
    if device.type != "cpu" and not torch.get_device_module(device.type).is_available():
        raise InputError(f"This holds a model on the device {name}, which PyTorch does not find here.")
    return device


def _tensor(parts: dict[str, Any], torch: Any) -> Any:
    tensor = torch.tensor(parts["numbers"], dtype=parts["dtype"])
    if parts["sparse"]:
        indices, shape, layout = parts["sparse"]
        tensor = torch.sparse_coo_tensor(
            torch.tensor(indices), tensor, shape, check_invariants=True
        ).coalesce()
        if layout == "torch.sparse_csr":
            tensor = tensor.to_sparse_csr()
        elif layout == "torch.sparse_csc":
            tensor = tensor.to_sparse_csc()
    tensor = tensor.to(parts["device"]).requires_grad_(parts["requires_grad"])
    return torch.nn.Parameter(tensor, parts["requires_grad"]) if parts["parameter"] else tensor


def _instance(form: str, home: str, name: str, attributes: dict[str, Any], *, torch: Any) -> Any:
    namesakes = [each for each in _subclasses(_bases(torch)[form]) if each.__qualname__ == name]
    fitting = [each for each in namesakes if _is_from(each, home)]
    if not fitting and not home.startswith("abm."):
        # A script's classes have another module once it is loaded as a plug-in.
        fitting = [each for each in namesakes if not each.__module__.startswith("torch.")]
    if len({each.__module__ for each in fitting}) != 1 or not _is_rebuilt(fitting[-1]):
        raise InputError(f"This holds a {name} from {home}. Import that class, or load its plug-in, first.")
    current: Any = getattr(sys.modules.get(fitting[-1].__module__), name, None)
    instance = object.__new__(current if current in fitting else fitting[-1])
    if form == "optimizer":
        instance.__setstate__(attributes | {"state": defaultdict(dict, attributes["state"])})
        return instance
    if form == "module":
        instance.__setstate__(vars(torch.nn.Module()) | attributes)
    else:
        vars(instance).update(attributes)
    return instance


def _is_from(kind: type, home: str) -> bool:
    """A stock class is found by its name, wherever in the package an earlier version kept it."""
    return kind.__module__.startswith("abm.") if home.startswith("abm.") else kind.__module__ == home


def _bases(torch: Any) -> dict[str, Any]:
    return {
        "module": torch.nn.Module,
        "optimizer": torch.optim.Optimizer,
        "scheduler": torch.optim.lr_scheduler.LRScheduler,
    }


def _is_rebuilt(kind: type) -> bool:
    """Not PyTorch's scripted or traced modules, whose attributes are programs."""
    homes = [each.__module__ for each in kind.__mro__ if each.__module__.startswith("torch.")]
    return all(home.startswith(_TORCH_HOMES) for home in homes)


def _subclasses(base: Any) -> Iterator[Any]:
    yield base
    for each in base.__subclasses__():
        yield from _subclasses(each)
