"""Functions that only kernels call.

Numba would optimize each one and make machine code of it, and then do both again in every caller. Here that
is left to the kernel at the top, which more than halves the time to compile.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from numba import types
from numba.core import codegen, compiler, registry
from numba.core.typing import templates
from numba.extending import lower_builtin

_types: Any = types
_compiler: Any = compiler
_templates: Any = templates
_target: Any = registry.cpu_target
_lower_builtin: Any = lower_builtin
_JITCodeLibrary: Any = codegen.JITCodeLibrary
_AbstractTemplate: Any = templates.AbstractTemplate


class _OnlyForLinking(_JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def routine_type(function: Callable[..., Any], options: Mapping[str, Any]) -> Any:
    """The type by which kernels know `function`. `options` are those of `numba.njit`."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        only_for_kernels = {"nopython": True, "no_cpython_wrapper": True, **options}
        flags = _target.options.parse_as_flags(_compiler.Flags(), only_for_kernels)
        flags.no_compile = True
        context = _target.target_context
        library = _OnlyForLinking(context.codegen(), function.__qualname__)
        return _compiler.compile_extra(
            _target.typing_context, context, function, arguments, None, flags, {}, library
        )

    class Typing(_AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            parameters = inspect.signature(function)
            given = parameters.bind(*arguments, **keywords).arguments
            kinds = [
                _types.unliteral(given[name]) if name in given else _types.Omitted(parameter.default)
                for name, parameter in parameters.parameters.items()
            ]
            return compiled(tuple(kinds)).signature.replace(pysig=parameters)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    kind = _types.Function(Typing)
    _templates.infer_global(function, kind)
    _lower_builtin(function, _types.VarArg(_types.Any))(lower)
    return kind
