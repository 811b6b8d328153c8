"""`few(start, stop)`, a `range` for the loops of a kernel that turn only a few times.

LLVM unrolls any loop whose turns it can count, eight times over. On a node's two or three links, that doubles
the instructions that run, and the time to compile. It cannot count these. The numbers are unsigned.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from sgga_core.kernels.lanes import intrinsic


class _Counter(types.SimpleIteratorType):
    pass


class _Few(types.SimpleIterableType):
    pass


_COUNTER = _Counter("Counter", types.uint64)
_FEW = _Few("Few", _COUNTER)


@register_model(_Few)
class _FewModel(models.PrimitiveModel):
    def __init__(self, manager: Any, span: _Few) -> None:
        super().__init__(manager, span, ir.ArrayType(ir.IntType(64), 2))


@register_model(_Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, counter: _Counter) -> None:
        members = [("next", types.EphemeralPointer(types.uint64)), ("stop", types.uint64)]
        super().__init__(manager, counter, members)


@intrinsic
def few(_: Any, start: Any, stop: Any) -> Any:
    return _FEW(types.uint64, types.uint64), lambda _, builder, __, args: cgutils.pack_array(builder, args)


@lower_builtin("getiter", _Few)
def _begin(context: Any, builder: Any, _: Any, args: Any) -> Any:
    counter, (start, stop) = context.make_helper(builder, _COUNTER), cgutils.unpack_tuple(builder, args[0])
    counter.next, counter.stop = cgutils.alloca_once_value(builder, start), stop
    return counter._getvalue()


@lower_builtin("iternext", _Counter)
@iternext_impl(RefType.BORROWED)
def _advance(context: Any, builder: Any, _: Any, args: Any, result: Any) -> None:
    counter = context.make_helper(builder, _COUNTER, args[0])
    now = builder.load(counter.next)
    result.set_valid(builder.icmp_unsigned("<", now, counter.stop))
    result.yield_(now)
    # An empty piece of assembly returns its operand, which the optimiser does not know.
    hidden = builder.asm(ir.FunctionType(now.type, [now.type]), "", "=r,0", [now], side_effect=False)
    hidden.attributes.add("readnone")
    builder.store(builder.add(hidden, now.type(1)), counter.next)
