"""How the sampler is compiled.

Kernels allocate nothing, so they are built without reference counting, and they share one
nested tuple of arrays through a pointer. Both keep a call between small functions nearly free.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from numba import njit, types, version_info
from numba.core import cgutils
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import intrinsic, models, register_jitable, register_model

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
}


class _Linkable(JITCodeLibrary):
    """Code that is only ever linked into its caller, so is neither optimised nor made runnable.

    By default Numba does both again at every level of calls, which more than doubles the wait.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkOnly(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _Linkable(self.state.targetctx.codegen(), "kernel")
        return super().define_pipelines()


INNER = OPTIONS | {"no_cpython_wrapper": True}
if version_info.short <= (0, 68):  # the bound in pyproject.toml: the shortcut is tested to here
    INNER["pipeline_class"] = _LinkOnly


def kernel(function: Function) -> Function:
    """Compiles a function that only other kernels call. Python must not call it."""
    dispatcher: Any = njit(**INNER)(function)
    resolve = dispatcher.get_call_template  # one version serves every constant argument
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(types.unliteral, args)), kws)
    return cast(Function, dispatcher)


def also_compiled(function: Callable[..., Any], **options: bool) -> None:
    """Lets kernels call a function that Python calls too."""
    register_jitable(**INNER, **options)(function)


class Reference(types.Type):
    """A pointer to a named tuple. Its fields read like the tuple's own."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return self.target.instance_class.__name__, ()

    def field(self, name: str) -> Any:
        member = self.target[self.target.fields.index(name)]
        return Reference(member) if isinstance(member, types.BaseNamedTuple) else member


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager[kind.target].get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name) if name in kind.target.fields else None


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    address = cgutils.gep_inbounds(builder, pointer, 0, kind.target.fields.index(name))
    return address if isinstance(kind.field(name), Reference) else builder.load(address)


@intrinsic
def by_reference(typing_context: Any, value: Any) -> Any:
    """A reference to a named tuple, valid until the calling function returns."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once_value(builder, arguments[0])

    return Reference(value)(value), generate
