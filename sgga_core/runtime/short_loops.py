"""Three helpers for the innermost loops of kernels. To read a kernel, take them as `range` and `int`.

`few` and `vectors` stand for `range` in loops that turn only a few times. LLVM unrolls any loop whose turns
it can count, eight times over. On a node's two or three links, that doubles the instructions that run, and
the time to compile. It cannot count the turns of these.

`unsigned` marks an index that is never negative. Otherwise numba tests each index, in case it counts from the
end as in Python.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from sgga_core.runtime.lanes import LANES, intrinsic


class _Counter(types.SimpleIteratorType):
    def __init__(self, number: types.Integer, step: int) -> None:
        self.step = step
        super().__init__(f"Counter({number}, {step})", number)


class _Span(types.SimpleIterableType):
    def __init__(self, number: types.Integer, step: int) -> None:
        super().__init__(f"Span({number}, {step})", _Counter(number, step))


@register_model(_Span)
class _SpanModel(models.PrimitiveModel):
    def __init__(self, manager: Any, span: _Span) -> None:
        super().__init__(manager, span, ir.ArrayType(ir.IntType(64), 2))


@register_model(_Counter)
class _CounterModel(models.StructModel):
    def __init__(self, manager: Any, counter: _Counter) -> None:
        members = [("next", types.EphemeralPointer(counter.yield_type)), ("stop", counter.yield_type)]
        super().__init__(manager, counter, members)


def _pack(_: Any, builder: Any, __: Any, args: Any) -> Any:
    return cgutils.pack_array(builder, args)


@intrinsic
def few(_: Any, start: Any, stop: Any) -> Any:
    """range(start, stop), unsigned."""
    return _Span(types.uint64, 1)(types.uint64, types.uint64), _pack


@intrinsic
def vectors(_: Any, start: Any, stop: Any) -> Any:
    """range(start, stop, LANES), for ends that are not negative."""
    return _Span(types.int64, LANES)(types.int64, types.int64), _pack


@intrinsic
def unsigned(_: Any, index: Any) -> Any:
    """An index that is not negative. Do any arithmetic first: with a signed number it would give a float."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(args[0], ir.IntType(64))

    return types.uint64(index), emit


# What they are in a kernel that runs as plain Python.
few.py_func = range
unsigned.py_func = int


@lower_builtin("getiter", _Span)
def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    counter = context.make_helper(builder, signature.return_type)
    start, counter.stop = cgutils.unpack_tuple(builder, args[0])
    counter.next = cgutils.alloca_once_value(builder, start)
    return counter._getvalue()


@lower_builtin("iternext", _Counter)
@iternext_impl(RefType.BORROWED)
def _advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    counter = context.make_helper(builder, signature.args[0], args[0])
    now = builder.load(counter.next)
    result.set_valid(builder.icmp_unsigned("<", now, counter.stop))
    result.yield_(now)
    # An empty piece of assembly returns its operand, which the optimiser does not know.
    hidden = builder.asm(ir.FunctionType(now.type, [now.type]), "", "=r,0", [now], side_effect=False)
    hidden.attributes.add("readnone")
    builder.store(builder.add(hidden, now.type(signature.args[0].step)), counter.next)
