"""Named tuples of many arrays, which kernels pass on as one pointer.

Numba would copy each field's shape and strides into every call. For a tuple of forty arrays that is hundreds
of arguments, which cost time in a run and much more in compiling.
"""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Class = TypeVar("Class", bound=type[Any])

_Type: Any = types.Type
_OpaqueModel: Any = models.OpaqueModel
_AttributeTemplate: Any = AttributeTemplate
_typeof: Callable[[Any], Any] = numba.typeof
_unbox: Any = unbox
_lower_getattr: Any = lower_getattr_generic
_infer_getattr: Any = infer_getattr
_cgutils: Any = cgutils


class _Reference(_Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = fields
        super().__init__(f"{name}_{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")

    def layout(self, context: Any) -> Any:
        kinds = self.fields.values()
        return ir.LiteralStructType(
            [x.layout(context) if isinstance(x, _Reference) else context.get_value_type(x) for x in kinds]
        )


register_model(_Reference)(_OpaqueModel)


def by_reference(kind: Class) -> Class:
    """A decorator for a named tuple. A kernel can read its fields and pass it on, but cannot make one."""

    def typeof(value: Any, _: Any) -> _Reference:
        return _Reference(kind.__name__, {name: _typeof(each) for name, each in value._asdict().items()})

    typeof_impl.register(kind)(typeof)  # type: ignore[no-untyped-call]
    return kind


@_infer_getattr
class _Fields(_AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        return reference.fields.get(name)


def _unboxed(reference: _Reference, python_tuple: Any, c: Any) -> Any:
    """The fields lie on the stack for as long as the call lasts."""
    room = _cgutils.alloca_once(c.builder, reference.layout(c.context))
    failed = _fill(reference, python_tuple, room, c)
    # An empty instruction hides where the pointer comes from, so that no read is moved before those writes.
    hiding = ir.FunctionType(cgutils.voidptr_t, [cgutils.voidptr_t])
    pointer = c.builder.asm(hiding, "", "=r,0,~{memory}", [c.builder.bitcast(room, cgutils.voidptr_t)], True)
    return NativeValue(pointer, is_error=failed)  # type: ignore[no-untyped-call]


def _fill(reference: _Reference, python_tuple: Any, room: Any, c: Any) -> Any:
    """Returns whether that failed."""
    failed = cgutils.false_bit
    for place, kind in enumerate(reference.fields.values()):
        item = c.pyapi.tuple_getitem(python_tuple, place)
        slot = _cgutils.gep_inbounds(c.builder, room, 0, place)
        if isinstance(kind, _Reference):
            fault = _fill(kind, item, slot, c)
        elif isinstance(kind, types.Array):
            status = c.pyapi.numba_array_adaptor(item, c.builder.bitcast(slot, cgutils.voidptr_t))
            fault = _cgutils.is_not_null(c.builder, status)
        else:
            native = c.unbox(kind, item)
            c.builder.store(native.value, slot)
            fault = native.is_error
        failed = c.builder.or_(failed, fault)
    return failed


def _field(context: Any, builder: Any, reference: _Reference, pointer: Any, name: str) -> Any:
    room = builder.bitcast(pointer, reference.layout(context).as_pointer())
    slot = _cgutils.gep_inbounds(builder, room, 0, list(reference.fields).index(name))
    if isinstance(reference.fields[name], _Reference):
        return builder.bitcast(slot, cgutils.voidptr_t)
    return _unchanging(builder, slot, context.get_value_type(reference.fields[name]))


def _unchanging(builder: Any, slot: Any, kind: Any) -> Any:
    """Read number by number, each marked as constant, so that the reads can leave a loop."""
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(slot)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = ir.Constant(kind, ir.Undefined)
    for place, part in enumerate(kind.elements):
        inner = _unchanging(builder, _cgutils.gep_inbounds(builder, slot, 0, place), part)
        value = builder.insert_value(value, inner, place)
    return value


_unbox(_Reference)(_unboxed)
_lower_getattr(_Reference)(_field)
