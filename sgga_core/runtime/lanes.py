"""A numba type for several numbers at once, 16 unless chosen otherwise,
which LLVM maps to whatever vector registers the CPU has.

numba's own vectoriser is several times slower on these loops. Lanes take `+ - * /` with each other
and with a number on the right. Arrays are addressed by flat position, whatever their shape.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


def _aligned(make: Callable[..., np.ndarray], shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    memory = make(size + 64, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].view(dtype).reshape(shape)


zeros, empty = partial(_aligned, np.zeros), partial(_aligned, np.empty)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        # LLVM splits any other length into single numbers. The spare lanes are never stored or read.
        self.room = 1 << (width - 1).bit_length()
        super().__init__(f"Lanes({dtype}, {width})")


def _lanes_like(like: Any) -> Lanes:
    """The lanes of an array, of other lanes, or of a tuple that has one number a lane."""
    return Lanes(
        like.dtype, like.count if isinstance(like, types.UniTuple) else getattr(like, "width", LANES)
    )


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.room)
        super().__init__(manager, lanes, vector)


def _shuffled(builder: Any, vector: Any, order: Iterable[int]) -> Any:
    order = list(order)
    return builder.shuffle_vector(vector, vector.type(ir.Undefined), ir.VectorType(_INT, len(order))(order))


def _as_vector(builder: Any, source: Any, order: Iterable[int], lanes: Lanes) -> Any:
    """These entries as lanes. The spare ones are left undefined, so that nothing is computed in them."""
    return _shuffled(builder, source, [*order, *[source.type.count] * (lanes.room - lanes.width)])


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    scalar = context.cast(builder, value, given, lanes.dtype)
    return _as_vector(builder, builder.insert_element(blank, scalar, _INT(0)), [0] * lanes.width, lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, at, view.nitems)
        cgutils.do_boundscheck(context, builder, builder.add(at, at.type(count - 1)), view.nitems)
    return builder.gep(view.data, [at], inbounds=True)


def _vector_address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, width: int) -> Any:
    vector = ir.VectorType(context.get_data_type(array_type.dtype), width)
    return builder.bitcast(_address(context, builder, array_type, array, at, width), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_vector_address(context, builder, array, args[0], args[1], LANES), align=4)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def load_like(_: Any, like: Any, array: Any, at: Any) -> Any:
    """As many lanes as `like` has."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value = builder.load(_vector_address(context, builder, array, args[1], args[2], like.width), align=4)
        return _as_vector(builder, value, range(like.width), like)

    return like(like, array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        stored = args[2] if value.width == value.room else _shuffled(builder, args[2], range(value.width))
        builder.store(
            stored, _vector_address(context, builder, array, args[0], args[1], value.width), align=4
        )
        return context.get_dummy_value()

    return types.none(array, types.intp, Lanes(array.dtype, value.width)), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for a cache line early. It is only a hint, so any position is safe."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])  # to read, keep close, data
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def gather(_: Any, array: Any, at: Any, offsets: Any) -> Any:
    """Lane i is the entry at position at + offsets[i]. The offsets are whole numbers."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        steps, result = builder.fptosi(args[2], _INTS), args[2]
        for lane in range(LANES):
            step = builder.zext(builder.extract_element(steps, _INT(lane)), args[1].type)
            entry = builder.load(_address(context, builder, array, args[0], builder.add(args[1], step), 1))
            result = builder.insert_element(result, entry, _INT(lane))
        return result

    return Lanes(array.dtype)(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the dtype and width of `like`."""
    lanes = _lanes_like(like)
    return lanes(like, value), lambda context, builder, _, args: _as_lanes(
        context, builder, args[1], value, lanes
    )


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    lanes = _lanes_like(like)
    return lanes(like), lambda context, *_: context.get_value_type(lanes)(
        [float(i) for i in range(lanes.room)]
    )


@intrinsic
def first_lane(_: Any, a: Any) -> Any:
    return a.dtype(a), lambda context, builder, _, args: builder.extract_element(args[0], _INT(0))


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then` if a < b, else `otherwise`. All but `a` may be numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right, *choices = (
            _as_lanes(context, builder, *pair, a) for pair in zip(args, signature.args, strict=True)
        )
        return builder.select(builder.fcmp_ordered("<", left, right), *choices)

    return a(a, b, then, otherwise), emit


@intrinsic
def if_bit(_: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """Lane i is that of `then` if bit i of an integer is set, else that of `otherwise`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        low_bits = builder.trunc(args[0], ir.IntType(then.room))
        is_set = builder.bitcast(low_bits, ir.VectorType(ir.IntType(1), then.room))
        return builder.select(is_set, args[1], args[2])

    return then(types.int64, then, then), emit


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return a(a, a), lambda context, builder, _, args: _lesser(builder, *args)


@intrinsic
def least_lane(_: Any, a: Any) -> Any:
    """The least of the lanes, in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lesser = partial(_lesser, builder)
        size = step = math.gcd(a.width, 8)
        value = reduce(
            lesser, (_shuffled(builder, args[0], range(at, at + size)) for at in range(0, a.width, size))
        )
        while step := step // 2:
            value = lesser(value, _shuffled(builder, value, (lane ^ step for lane in range(size))))
        return _as_vector(builder, value, (lane % size for lane in range(a.width)), a)

    return a(a), emit


@intrinsic
def lesser_neighbour(_: Any, a: Any) -> Any:
    """Each lane gets the lesser of the two beside it. At an end, its own stands for the missing one."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        def moved(step: int) -> Any:
            sources = (min(max(lane + step, 0), a.width - 1) for lane in range(a.width))
            return _as_vector(builder, args[0], sources, a)

        return _lesser(builder, moved(-1), moved(1))

    return a(a), emit


@intrinsic
def lanes_below(_: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether a < b in lane i."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        below = _shuffled(builder, builder.fcmp_ordered("<", *args), range(a.width))
        return builder.zext(builder.bitcast(below, ir.IntType(a.width)), ir.IntType(64))

    return types.int64(a, a), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, args: builder.cttz(args[0], ir.IntType(1)(0))


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return bits(bits), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector, name = args[0].type, f"llvm.fabs.v{a.room}f{a.dtype.bitwidth}"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(vector, [vector]), name), args
        )

    return a(a), emit


@intrinsic
def differ(_: Any, a: Any, b: Any) -> Any:
    """Whether any lane differs."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("!=", *args), ir.IntType(a.room))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(a, a), emit


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of the lanes, in float64."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value, width = builder.fpext(args[0], ir.VectorType(ir.DoubleType(), LANES)), LANES
        while width := width // 2:
            halves = (ir.VectorType(_INT, width)(list(range(first, first + width))) for first in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, _INT(0))

    return types.float64(a), emit


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    @type_callable(python_operator)
    def result_type(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Lanes) and (b == a or isinstance(b, types.Number)) else None

    @lower_builtin(python_operator, Lanes, Lanes)
    @lower_builtin(python_operator, Lanes, types.Number)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = _as_lanes(context, builder, args[1], signature.args[1], signature.args[0])
        return getattr(builder, instruction)(args[0], right)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
