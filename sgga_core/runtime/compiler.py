"""numba's compiler, less the work that our kernels do not need. No solver depends on what is in here.

It halves the wait for the first solve, and computes the same. These are the savings:

| numba's own compiler                                    | this one                                 |
|---------------------------------------------------------|------------------------------------------|
| makes machine code for a subroutine and for its callers | only for the kernel that calls it        |
| optimises each function in three rounds                 | in two, and not the wrapper for Python   |
| counts references to arrays in every kernel             | only in one that makes or returns arrays |
| looks for closures, comprehensions and `with` blocks    | does not allow them                      |
| tries dozens of rules for each `+` or `[]`, many times  | remembers which rule it found            |
| compiles `min` and `max` as functions, for each type    | writes their two instructions in place   |
| copies an array's description to reach an entry         | reads the description where it is        |
| collects garbage all along                              | after each kernel                        |

All this leans on numba's internals. So a release that it was not tested with gets numba's own compiler.
"""

import copy
import gc
import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numba
from numba import _dynfunc, types  # type: ignore[attr-defined]
from numba.core import cgutils, codegen, compiler, typed_passes, untyped_passes
from numba.core.compiler_machinery import AnalysisPass, PassManager, register_pass
from numba.core.cpu import CPUContext
from numba.core.targetconfig import ConfigStack
from numba.extending import models, register_model

from sgga_core.runtime.lanes import intrinsic

OLDEST_TESTED = (0, 62)
NEWEST_TESTED = (0, 68)


def compiler_class() -> type:
    is_tested = OLDEST_TESTED <= numba.version_info.short <= NEWEST_TESTED
    return _QuickCompiler if is_tested else compiler.Compiler


class _QuickCompiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()

    def define_pipelines(self) -> list[PassManager]:
        # The contexts are changed in copies, so that a user's own jitted functions compile as they always do.
        state = self.state
        state.typingctx = _with_memory(state.typingctx)
        state.targetctx = state.targetctx.subtarget(typing_context=state.typingctx)
        state.targetctx.__class__ = _ReadingInPlace

        is_subroutine = state.flags.no_cpython_wrapper
        library_class = _Subroutine if is_subroutine else _Kernel
        state.library = library_class(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        if is_subroutine:
            state.targetctx.get_executable = _no_executable

        pipeline = PassManager("nopython")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.InlineOverloads,
            _CountReferencesIfNeeded,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            pipeline.add_pass(step, step.name())
        pipeline.finalize()
        return [pipeline]


@register_pass(mutates_CFG=True, analysis_only=False)
class _CountReferencesIfNeeded(AnalysisPass):
    """Arrays that Python passes in outlive the call, so only those that a kernel makes or returns need it."""

    _name = "sgga_count_references"
    _VIEWS = ("getitem", "static_getitem", "getiter", "iternext")  # operations that only refer to an array

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        results = {state.return_type}
        for operation, signature in state.calltypes.items():
            if signature and getattr(operation, "op", None) not in self._VIEWS:
                results.add(signature.return_type)
        data_models = state.targetctx.data_model_manager
        if state.flags.nrt and any(data_models[result].contains_nrt_meminfo() for result in results):
            typed_passes.NopythonRewrites().run_pass(state)  # fuses expressions of whole arrays
            typed_passes.IRLegalization().run_pass(state)  # releases each array after its last use
        else:
            state.targetctx.enable_nrt = False
        return True


# LLVM's part. numba calls the code of one function, with all that it calls, a library.

_WRAPPER = "_ZN7cpython"  # begins the name of the function that unpacks Python's arguments


class _Kernel(codegen.JITCodeLibrary):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER):
                function.attributes.add("noinline")  # LLVM allows the next only with this
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """The first round. Without it, some loops take 40% longer."""
        for function in module.functions:
            if not function.is_declaration and not function.name.startswith(_WRAPPER):
                passes, builder = self._codegen._function_pass_manager()  # type: ignore[attr-defined]
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()  # type: ignore[attr-defined]
        passes.run(self._final_module, builder)


class _Subroutine(_Kernel):
    """Waits for a kernel to link it in."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _no_executable(library: Any, description: Any, environment: Any) -> Any:
    """numba looks a subroutine up by its entry point, though nobody calls that."""
    module = description.lookup_module()
    return _dynfunc.make_function(module, description.qualname, "", 0, environment, (library,))


# The types of operations.


class _RememberingFunction(types.Function):
    """The type of an operator or a built-in, which works out each of its signatures once."""

    _signatures: dict[Any, Any] = {}

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        if kws:
            return super().get_call_type(context, args, kws)
        call = self, tuple(args), ConfigStack().top().nrt  # only some callers may allocate
        if call not in self._signatures:
            self._signatures[call] = super().get_call_type(context, args, kws)
        return self._signatures[call]


register_model(_RememberingFunction)(models.OpaqueModel)
_remembering = cache(_RememberingFunction)


@cache
def _with_memory(typing_context: Any) -> Any:
    def type_of(value: Any) -> Any:
        if value is min or value is max:
            value = _least if value is min else _greatest
        found = typing_context.resolve_value_type(value)
        return _remembering(found.templates) if type(found) is types.Function else found

    def type_of_call(function: Any, args: Any, kws: Any) -> Any:
        if isinstance(function, types.Dispatcher):  # else f(0) would be compiled apart from f(i)
            args = tuple(types.unliteral(arg) if isinstance(arg, types.Integer) else arg for arg in args)
        return typing_context.resolve_function_type(function, args, kws)

    changed = copy.copy(typing_context)
    changed.resolve_function_type = type_of_call
    changed.resolve_value_type = type_of
    return changed


def _choice(beats: Callable[[Any, Any], bool]) -> Any:
    """`min` or `max` of several numbers. As in Python, the first wins a tie or a comparison with NaN."""

    @intrinsic
    def choose(typing_context: Any, *numbers: Any) -> Any:
        common = typing_context.unify_types(*map(types.unliteral, numbers))
        if len(numbers) < 2 or not isinstance(common, types.Number | types.Boolean):
            return None

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            compare = context.get_function(beats, types.boolean(common, common))
            best, *others = cgutils.unpack_tuple(builder, args[0])
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return common(types.StarArgUniTuple(common, len(numbers))), emit

    return choose


_least = _choice(operator.lt)
_greatest = _choice(operator.gt)


# Arrays.


class _ArrayFields:
    """Reads an array's `data`, `shape` and so on. numba's own class can also change them, in a copy."""

    __slots__ = ("_model", "_builder", "_value")

    def __init__(self, model: Any, builder: Any, value: Any) -> None:
        self._model = model
        self._builder = builder
        self._value = value

    def __getattr__(self, field: str) -> Any:
        return self._model.get(self._builder, self._value, field)

    def _getvalue(self) -> Any:
        return self._value


class _ReadingInPlace(CPUContext):
    def make_array(self, array_type: Any) -> Callable[..., Any]:
        new_array = super().make_array(array_type)

        def describe(context: Any, builder: Any, value: Any = None, **options: Any) -> Any:
            if value is None:
                return new_array(context, builder, **options)
            return _ArrayFields(self.data_model_manager[array_type], builder, value)

        return describe

    def get_function(self, function: Any, signature: Any, _firstcall: bool = True) -> Any:
        is_indexing = getattr(function, "typing_key", None) in (operator.getitem, operator.setitem)
        if is_indexing and _is_one_entry(*signature.args[:2]):
            return partial(self._read_or_write_entry, signature)
        return super().get_function(function, signature, _firstcall)

    def _read_or_write_entry(self, signature: Any, builder: Any, args: Any) -> Any:
        from numba.np import arrayobj  # slow to import, and a process that compiles has done so already

        array_type, index_type = signature.args[:2]
        array = self.make_array(array_type)(self, builder, args[0])
        is_tuple = isinstance(index_type, types.BaseTuple)
        indices = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
        address, _, _ = arrayobj.basic_indexing(
            self, builder, array_type, array, _axes(index_type), indices, self.enable_boundscheck
        )
        if len(args) == 2:
            return arrayobj.load_item(self, builder, array_type, address)
        value = self.cast(builder, args[2], signature.args[2], array_type.dtype)
        return arrayobj.store_item(self, builder, array_type, value, address)


def _axes(index_type: Any) -> list[Any]:
    return list(getattr(index_type, "types", [index_type]))  # a tuple has `types`


def _is_one_entry(container: Any, index_type: Any) -> bool:
    axes = _axes(index_type)
    are_numbers = all(isinstance(axis, types.Integer) for axis in axes)
    return isinstance(container, types.Array) and container.ndim == len(axes) and are_numbers
