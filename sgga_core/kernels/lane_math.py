"""exp and log of 16 float64 at once, to about 1e-14, and the least of 16 lanes.

The C library's take one number at a time, which would be most of the cost of a marginal.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sgga_core.kernels.lanes import LANES, intrinsic

UNDERFLOW = 708.0  # exp(-x) is a normal float64 up to here
_FLOATS, _BITS, _INTS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), *map(ir.IntType, (64, 32))))
_MANTISSA = _BITS([52] * LANES)
_ROUNDER = 1.5 * 2.0**52  # adding it rounds a number, and leaves the integer in the lowest bits
_POWER_OF_TWO = [math.log(2) ** k / math.factorial(k) for k in range(12)]  # Taylor's series of 2^x
_TWICE_ATANH = [2 / (2 * k + 1) for k in range(9)]  # of 2 atanh(s) / s, in powers of s^2


def _all(value: float) -> Any:
    return _FLOATS([float(value)] * LANES)


def _polynomial(builder: Any, coefficients: Sequence[float], x: Any) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
    multiply_add = cgutils.get_or_insert_function(builder.module, signature, f"llvm.fmuladd.v{LANES}f64")
    value = _all(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        value = builder.call(multiply_add, [value, x, _all(coefficient)])
    return value


@intrinsic
def odds(_: Any, cost: Any) -> Any:
    """exp(-cost), for costs above -700. It is 0 where that underflows, and for the NaN of inf - inf."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        exponent = builder.fmul(args[0], _all(-1 / math.log(2)))
        rounded = builder.fadd(exponent, _all(_ROUNDER))
        fraction = builder.fsub(exponent, builder.fsub(rounded, _all(_ROUNDER)))
        bits = builder.bitcast(_polynomial(builder, _POWER_OF_TWO, fraction), _BITS)
        bits = builder.add(bits, builder.shl(builder.bitcast(rounded, _BITS), _MANTISSA))
        in_range = builder.fcmp_ordered("<", args[0], _all(UNDERFLOW))
        return builder.select(in_range, builder.bitcast(bits, _FLOATS), _all(0))

    return cost(cost), emit


@intrinsic
def logarithm(_: Any, x: Any) -> Any:
    """log(x), for positive x. It is finite at 0."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # x = 2^exponent * m, with m from sqrt(1/2) to sqrt(2), and log m = 2 atanh((m - 1) / (m + 1)).
        bits, root = builder.bitcast(args[0], _BITS), int(np.sqrt(0.5).view(np.int64))
        exponent = builder.ashr(builder.sub(bits, _BITS([root] * LANES)), _MANTISSA)
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, _MANTISSA)), _FLOATS)
        s = builder.fdiv(builder.fsub(m, _all(1)), builder.fadd(m, _all(1)))
        whole = builder.fmul(builder.sitofp(builder.trunc(exponent, _INTS), _FLOATS), _all(math.log(2)))
        return builder.fadd(whole, builder.fmul(s, _polynomial(builder, _TWICE_ATANH, builder.fmul(s, s))))

    return x(x), emit


@intrinsic
def least_lane(_: Any, a: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        value, width, index = args[0], LANES, _INTS.element
        while width := width // 2:
            halves = [
                builder.shuffle_vector(value, value, ir.VectorType(index, width)(list(range(at, at + width))))
                for at in (0, width)
            ]
            value = builder.select(builder.fcmp_ordered("<", *halves), *halves)
        return builder.extract_element(value, index(0))

    return a.dtype(a), emit
