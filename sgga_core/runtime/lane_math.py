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
# By the bits of a float, the terms of two Taylor series that reach its precision.
_POWER_TERMS = {32: 7, 64: 12}  # of 2^x, for |x| up to 1/2
_ATANH_TERMS = {32: 4, 64: 8}  # of 2 atanh(s) / s in powers of s^2, for |s| up to 0.18


class _Floats:
    """Helps to emit code for lanes of one precision."""

    def __init__(self, builder: Any, value: Any, lanes: Any) -> None:
        self.builder = builder
        self.type = value.type
        self.n_bits = lanes.dtype.bitwidth
        self.info = np.finfo(str(lanes.dtype))
        self.integers = ir.VectorType(ir.IntType(self.n_bits), LANES)  # the type of the same bits
        self.mantissa_bits = self.integers([int(self.info.nmant)] * LANES)

    def constant(self, value: float) -> Any:
        return self.type([float(value)] * LANES)

    def to_bits(self, value: Any) -> Any:
        return self.builder.bitcast(value, self.integers)

    def from_bits(self, bits: Any) -> Any:
        return self.builder.bitcast(bits, self.type)

    def polynomial(self, coefficients: Sequence[float], x: Any) -> Any:
        """By Estrin's scheme, which pairs terms and squares x. In Horner's, each step waits for the last."""
        builder = self.builder
        signature = ir.FunctionType(self.type, [self.type] * 3)
        name = f"llvm.fmuladd.v{LANES}f{self.n_bits}"
        multiply_add = cgutils.get_or_insert_function(builder.module, signature, name)
        terms = [self.constant(coefficient) for coefficient in coefficients]
        while len(terms) > 1:
            firsts = range(0, len(terms) - 1, 2)
            pairs = [builder.call(multiply_add, [terms[k + 1], x, terms[k]]) for k in firsts]
            terms = pairs + terms[2 * len(pairs) :]
            x = builder.fmul(x, x)
        return terms[0]


@intrinsic
def odds(_: Any, cost: Any) -> Any:
    """exp(-cost), for costs from 0. It is 0 where that underflows, and for the NaN of inf - inf."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # exp(-cost) = 2^(whole + fraction). A series gives 2^fraction, and `whole` is added to its exponent.
        floats = _Floats(builder, args[0], cost)
        exponent = builder.fmul(args[0], floats.constant(-1 / math.log(2)))
        rounder = floats.constant(1.5 / floats.info.eps)  # adding it leaves `whole` in the lowest bits
        rounded = builder.fadd(exponent, rounder)
        fraction = builder.fsub(exponent, builder.fsub(rounded, rounder))
        series = [math.log(2) ** k / math.factorial(k) for k in range(_POWER_TERMS[floats.n_bits])]
        power = floats.polynomial(series, fraction)
        whole = builder.shl(floats.to_bits(rounded), floats.mantissa_bits)
        result = floats.from_bits(builder.add(floats.to_bits(power), whole))

        highest_cost = floats.constant(int(-math.log(floats.info.tiny)))
        is_in_range = builder.fcmp_ordered("<", args[0], highest_cost)
        return builder.select(is_in_range, result, floats.constant(0))

    return cost(cost), emit


@intrinsic
def logarithm(_: Any, x: Any) -> Any:
    """log(x), for positive x. It is finite at 0."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # x = 2^exponent * m, with m from sqrt(1/2) to sqrt(2).
        floats = _Floats(builder, args[0], x)
        bits = floats.to_bits(args[0])
        root_bits = floats.to_bits(floats.constant(math.sqrt(0.5)))
        exponent = builder.ashr(builder.sub(bits, root_bits), floats.mantissa_bits)
        m = floats.from_bits(builder.sub(bits, builder.shl(exponent, floats.mantissa_bits)))
        float_exponent = builder.sitofp(builder.trunc(exponent, _INTS), floats.type)
        log_of_power = builder.fmul(float_exponent, floats.constant(math.log(2)))

        # log m = 2 atanh(s), with s = (m - 1) / (m + 1).
        one = floats.constant(1)
        s = builder.fdiv(builder.fsub(m, one), builder.fadd(m, one))
        series = [2 / (2 * k + 1) for k in range(_ATANH_TERMS[floats.n_bits])]
        log_of_m = builder.fmul(s, floats.polynomial(series, builder.fmul(s, s)))
        return builder.fadd(log_of_power, log_of_m)

    return x(x), emit
