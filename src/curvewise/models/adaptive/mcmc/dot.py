"""A dot product in explicit vector instructions.

The sampler's time goes to products of a few hundred numbers at most. For those, the set-up and
the leftover loops that the compiler would add cost more than the arithmetic.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from curvewise._jit.compiler import kernel
from curvewise._types import Array

_LANES = 16


@intrinsic
def _blocks(typing_context: Any, first: Any, second: Any, count: Any) -> Any:
    """The product of the first `count` blocks of two contiguous arrays."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), _LANES)
        starts = [
            builder.bitcast(
                context.make_array(kind)(context, builder, array).data, vector.as_pointer()
            )
            for kind, array in zip(signature.args[:2], arguments, strict=False)
        ]
        sums = cgutils.alloca_once(builder, vector)
        builder.store(ir.Constant(vector, [0.0] * _LANES), sums)
        with cgutils.for_range(builder, arguments[2]) as loop:
            a, b = (builder.load(builder.gep(start, [loop.index]), align=8) for start in starts)
            product = builder.fmul(a, b, flags=["contract"])
            builder.store(builder.fadd(builder.load(sums), product, flags=["contract"]), sums)
        add_up = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), vector]),
            f"llvm.vector.reduce.fadd.v{_LANES}f64",
        )
        return builder.call(add_up, [ir.DoubleType()(0), builder.load(sums)], fastmath=["reassoc"])

    return types.float64(first, second, types.intp), generate


@kernel
def dot(first: Array, second: Array, count: int) -> float:
    blocks = count // _LANES
    total = _blocks(first, second, blocks) if blocks else 0.0
    for i in range(count % _LANES):
        total += first[np.uint64(count - 1 - i)] * second[np.uint64(count - 1 - i)]
    return total
