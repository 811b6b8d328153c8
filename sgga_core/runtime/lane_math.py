"""exp and log of 16 numbers at once, to within a few roundings of their argument.

The C library's take one number at a time, which would be most of the cost of a marginal.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from sgga_core.runtime.lanes import LANES, intrinsic

_INTS = ir.VectorType(ir.IntType(32), LANES)
# By the bits of a float: Taylor's series of 2^x, and that of 2 atanh(s) / s in powers of s^2.
_POWER_OF_TWO = {
    bits: [math.log(2) ** k / math.factorial(k) for k in range(n)] for bits, n in ((32, 7), (64, 12))
}
_TWICE_ATANH = {bits: [2 / (2 * k + 1) for k in range(n)] for bits, n in ((32, 4), (64, 8))}


class _Floats:
    """Helps to emit code for lanes of one precision."""

    def __init__(self, builder: Any, value: Any, lanes: Any) -> None:
        self.builder, self.type, self.width = builder, value.type, lanes.dtype.bitwidth
        self.info, self.bits = np.finfo(str(lanes.dtype)), ir.VectorType(ir.IntType(self.width), LANES)
        self.mantissa = self.bits([int(self.info.nmant)] * LANES)

    def __call__(self, value: float) -> Any:
        return self.type([float(value)] * LANES)

    def polynomial(self, coefficients: Sequence[float], x: Any) -> Any:
        """By Estrin's scheme: in Horner's, each step would wait for the last."""
        builder, name = self.builder, f"llvm.fmuladd.v{LANES}f{self.width}"
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(self.type, [self.type] * 3), name
        )
        terms = [self(coefficient) for coefficient in coefficients]
        while len(terms) > 1:
            pairs = [builder.call(fused, [terms[k + 1], x, terms[k]]) for k in range(0, len(terms) - 1, 2)]
            terms, x = pairs + terms[2 * len(pairs) :], builder.fmul(x, x)
        return terms[0]


@intrinsic
def odds(_: Any, cost: Any) -> Any:
    """exp(-cost), for costs from 0. It is 0 where that underflows, and for the NaN of inf - inf."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        floats = _Floats(builder, args[0], cost)
        rounder = floats(1.5 / floats.info.eps)  # adding it leaves the nearest integer in the lowest bits
        exponent = builder.fmul(args[0], floats(-1 / math.log(2)))
        rounded = builder.fadd(exponent, rounder)
        fraction = builder.fsub(exponent, builder.fsub(rounded, rounder))
        bits = builder.bitcast(floats.polynomial(_POWER_OF_TWO[floats.width], fraction), floats.bits)
        bits = builder.add(bits, builder.shl(builder.bitcast(rounded, floats.bits), floats.mantissa))
        in_range = builder.fcmp_ordered("<", args[0], floats(int(-math.log(floats.info.tiny))))
        return builder.select(in_range, builder.bitcast(bits, floats.type), floats(0))

    return cost(cost), emit


@intrinsic
def logarithm(_: Any, x: Any) -> Any:
    """log(x), for positive x. It is finite at 0."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # x = 2^exponent * m, with m from sqrt(1/2) to sqrt(2), and log m = 2 atanh((m - 1) / (m + 1)).
        floats = _Floats(builder, args[0], x)
        bits, root = (builder.bitcast(value, floats.bits) for value in (args[0], floats(math.sqrt(0.5))))
        exponent = builder.ashr(builder.sub(bits, root), floats.mantissa)
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, floats.mantissa)), floats.type)
        s = builder.fdiv(builder.fsub(m, floats(1)), builder.fadd(m, floats(1)))
        whole = builder.fmul(builder.sitofp(builder.trunc(exponent, _INTS), floats.type), floats(math.log(2)))
        series = floats.polynomial(_TWICE_ATANH[floats.width], builder.fmul(s, s))
        return builder.fadd(whole, builder.fmul(s, series))

    return x(x), emit
