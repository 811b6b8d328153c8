"""A numba type for several numbers at once, which LLVM maps to whatever vector registers the CPU has.

numba's own vectoriser is several times slower on these loops. To read a kernel, take a value of this type as
a numpy array of 16 floats, its *lanes*. (TRW-S's short pass chooses other widths.)

| in a kernel                           | as numpy                                       |
|---------------------------------------|------------------------------------------------|
| `load(a, at)`, `store(a, at, x)`      | `a.flat[at : at + 16]`, read or written        |
| `gather(a, at, offsets)`              | `a.flat[at + offsets]`                         |
| `splat(x, 3)`, `lane_numbers(x)`      | `np.full(16, 3)`, `np.arange(16)`              |
| `x + y`, and `-`, `*`, `/`            | the same. A plain number may be on the right   |
| `minimum(x, y)`, `magnitude(x)`       | `np.minimum(x, y)`, `np.abs(x)`                |
| `if_less(x, y, then, otherwise)`      | `np.where(x < y, then, otherwise)`             |
| `least_lane(x)`, `first_lane(x)`      | `np.full(16, x.min())`, `x[0]`                 |
| `total(x)`, `differ(x, y)`            | `x.sum()`, `(x != y).any()`                    |
| `lanes_below(x, y)`                   | `x < y`, as the bits of an integer             |

Each is a numba *intrinsic*. It is called at compile time with the types of its arguments, and returns its
signature and a function, `emit`, that writes the LLVM instructions. There `args` holds the arguments' values.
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
CACHE_LINE = 64  # bytes
intrinsic: Any = extending.intrinsic  # its own annotation counts the typing context as an argument
_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)


def _aligned(make: Callable[..., np.ndarray], shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    memory = make(size + CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(shape)


zeros = partial(_aligned, np.zeros)
empty = partial(_aligned, np.empty)


class Lanes(types.Type):
    def __init__(self, dtype: types.Float, width: int = LANES) -> None:
        self.dtype = dtype
        self.width = width
        # LLVM splits any other length into single numbers. The spare lanes are never stored or read.
        self.room = 1 << (width - 1).bit_length()
        super().__init__(f"Lanes({dtype}, {width})")


def _lanes_like(like: Any) -> Lanes:
    """The lanes of an array, of other lanes, or of a tuple that has one number a lane."""
    if isinstance(like, types.UniTuple):
        return Lanes(like.dtype, like.count)
    return like if isinstance(like, Lanes) else Lanes(like.dtype)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.room)
        super().__init__(manager, lanes, vector)


def _shuffled(builder: Any, vector: Any, order: Iterable[int]) -> Any:
    """A vector of the entries at these positions. One past the last stands for an undefined value."""
    order = list(order)
    return builder.shuffle_vector(vector, vector.type(ir.Undefined), ir.VectorType(_INT, len(order))(order))


def _as_vector(builder: Any, source: Any, order: Iterable[int], lanes: Lanes) -> Any:
    """These entries as lanes. The spare ones are left undefined, so that nothing is computed in them."""
    undefined = [source.type.count] * (lanes.room - lanes.width)
    return _shuffled(builder, source, [*order, *undefined])


def _lesser(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", one, other), one, other)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    """A value of the type `given` as lanes: a number is repeated in each."""
    if isinstance(given, Lanes):
        return value
    blank = context.get_value_type(lanes)(ir.Undefined)
    scalar = context.cast(builder, value, given, lanes.dtype)
    return _as_vector(builder, builder.insert_element(blank, scalar, _INT(0)), [0] * lanes.width, lanes)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, count: int) -> Any:
    """The address of `count` entries from `at` on, which are checked under NUMBA_BOUNDSCHECK."""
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
        address = _vector_address(context, builder, array, args[0], args[1], value.width)
        builder.store(stored, address, align=4)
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
        steps = builder.fptosi(args[2], _INTS)
        result = args[2]  # for its type: every lane is replaced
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

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _as_lanes(context, builder, args[1], value, lanes)

    return lanes(like, value), emit


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    lanes = _lanes_like(like)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.get_value_type(lanes)([float(lane) for lane in range(lanes.room)])

    return lanes(like), emit


@intrinsic
def first_lane(_: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.extract_element(args[0], _INT(0))

    return a.dtype(a), emit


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
    """Lane by lane. Where either is NaN, it is `b`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _lesser(builder, *args)

    return a(a, a), emit


@intrinsic
def least_lane(_: Any, a: Any) -> Any:
    """The least of the lanes, in every lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # Fold the vector into one piece of up to 8 lanes. Then each lane meets ever nearer partners.
        size = math.gcd(a.width, 8)
        pieces = [_shuffled(builder, args[0], range(at, at + size)) for at in range(0, a.width, size)]
        value = reduce(partial(_lesser, builder), pieces)
        distance = size // 2
        while distance:
            partners = _shuffled(builder, value, (lane ^ distance for lane in range(size)))
            value = _lesser(builder, value, partners)
            distance //= 2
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
    """The position of an integer's lowest set bit."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return bits(bits), emit


@intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    """How many of an integer's bits are set."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return bits(bits), emit


@intrinsic
def magnitude(_: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        signature = ir.FunctionType(args[0].type, [args[0].type])
        name = f"llvm.fabs.v{a.room}f{a.dtype.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)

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
        value = builder.fpext(args[0], ir.VectorType(ir.DoubleType(), LANES))
        half = LANES // 2
        while half:
            lower = _shuffled(builder, value, range(half))
            upper = _shuffled(builder, value, range(half, 2 * half))
            value = builder.fadd(lower, upper)
            half //= 2
        return builder.extract_element(value, _INT(0))

    return types.float64(a), emit


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    """Let lanes take an operator, with lanes of the same type or a number on its right."""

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
