"""The innermost loop of a matrix product, whose sums stay in the processor's vector registers.

Numba does not find this form by itself, so it is given in LLVM's terms.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from phonvis.nn.fused import PANEL
from phonvis.nn.fused.team import intrinsic

TILE_ROWS = 6
# Six rows of this many sums fill three quarters of the registers.
COLUMNS_WITH_AVX512 = 64
COLUMNS_WITH_AVX2 = 16
ROWS_AHEAD = 32  # How early a panel's row is asked of the memory.
TO_READ_SOON = 0, 3, 1  # To `llvm.prefetch`: for reading, into the nearest cache, as data.


@intrinsic
def add_tile(typing: Any, total: Any, left: Any, panel: Any) -> Any:
    """total += left·panel, in float32. They are rows × PANEL, rows × depth and depth × PANEL.

    There are at most TILE_ROWS rows. Only `left` may have gaps between the numbers of a row.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        features = context.codegen().magic_tuple()[2]
        columns = COLUMNS_WITH_AVX512 if "+avx512f" in features else COLUMNS_WITH_AVX2
        total, left, panel = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        height = builder.extract_value(total.shape, 0)
        for rows in range(1, TILE_ROWS + 1):
            with (
                builder.if_then(builder.icmp_signed("==", height, height.type(rows))),
                cgutils.for_range_slice(builder, *map(height.type, (0, PANEL, columns))) as (column, _),
            ):
                _add_columns(
                    builder, total, left, panel, rows, column, ir.VectorType(ir.FloatType(), columns)
                )

    return types.void(total, left, panel), generate


def _add_columns(
    builder: Any, total: Any, left: Any, panel: Any, rows: int, column: Any, vector: Any
) -> None:
    """Writes the code for one `vector` of columns, from `column` on."""
    index = column.type

    def address(array: Any, row: Any, column: Any, kind: Any) -> Any:
        down, across = cgutils.unpack_tuple(builder, array.strides)
        offset = builder.add(builder.mul(row, down), builder.mul(column, across))
        return cgutils.pointer_add(builder, array.data, offset, kind.as_pointer())

    def repeated(number: Any) -> Any:
        first = builder.insert_element(vector(ir.Undefined), number, index(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))

    def prefetch(place: Any) -> None:
        """Only a hint, so it may lie past the array's end."""
        given = [place, *map(cgutils.int32_t, TO_READ_SOON)]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)

    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(rows)]
    with cgutils.for_range(builder, builder.extract_value(panel.shape, 0)) as loop:
        weights = builder.load(address(panel, loop.index, column, vector), align=4)
        prefetch(address(panel, builder.add(loop.index, index(ROWS_AHEAD)), column, cgutils.int8_t))
        for row, held in enumerate(sums):
            factor = repeated(builder.load(address(left, index(row), loop.index, vector.element)))
            term = builder.fmul(factor, weights, flags=["contract"])
            builder.store(builder.fadd(builder.load(held), term, flags=["contract"]), held)
    for row, held in enumerate(sums):
        place = address(total, index(row), column, vector)
        builder.store(builder.fadd(builder.load(place, align=4), builder.load(held)), place, align=4)
