"""Between Arrow's arrays and the compiled library, which share their memory."""

from typing import Any, Literal

import pyarrow as pa

from . import _native
from ._messages import InputError

_FORMATS: dict[Any, Literal["i", "q", "I", "Q", "f", "d"]] = {
    pa.int32(): "i",
    pa.int64(): "q",
    pa.uint32(): "I",
    pa.uint64(): "Q",
    pa.float32(): "f",
    pa.float64(): "d",
}


def as_arrow(name: str, table: Any) -> pa.Table:
    """Takes Arrow, pandas, Polars, a NumPy record array or a dict of columns."""
    if isinstance(table, pa.Table):
        return table
    if getattr(getattr(table, "dtype", None), "names", None):
        table = {column: table[column] for column in table.dtype.names}
    try:
        if not hasattr(table, "iloc"):
            return pa.table(table)
        # A level of the index that has a name, such as `event`, is a column. Other row labels are not.
        named = [name for name in table.index.names if name is not None and name not in table.columns]
        return pa.Table.from_pandas(table.reset_index(named) if named else table, preserve_index=False)
    except (pa.ArrowException, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{name}: cannot read a {type(table).__name__} as a table: {error}") from error


def borrow(owner: _native.Tables, name: str) -> pa.Table:
    """The arrays keep `owner` alive."""
    batches = []
    for chunk in owner.chunks(name):
        schema = pa.schema(pa.field(column, kind, nullable=False) for column, kind, _, _ in chunk)
        arrays = []
        for kind, (_, _, address, rows) in zip(schema.types, chunk, strict=True):
            values = pa.foreign_buffer(address, rows * kind.byte_width, owner) if rows else pa.allocate_buffer(0)
            arrays.append(pa.Array.from_buffers(kind, rows, [None, values]))
        batches.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
    return pa.Table.from_batches(batches)


def lend(table: pa.Table) -> list[list[tuple[str, "memoryview[Any]"]]]:
    """At least one chunk, each with a view of every column."""
    batches = table.to_batches() or [pa.RecordBatch.from_pylist([], schema=table.schema)]
    return [[(name, _view(own)) for name, own in zip(table.column_names, b.columns, strict=True)] for b in batches]


def _view(array: pa.Array) -> "memoryview[Any]":
    if array.type not in _FORMATS or array.null_count:
        array = _as_numbers(array)
    width, values = array.type.byte_width, array.buffers()[1]
    if not len(array) or values.address % width:
        values = pa.py_buffer(values.to_pybytes() if len(array) else bytes(width))
    view = memoryview(values).cast("B")[array.offset * width : (array.offset + len(array)) * width]
    return view.cast(_FORMATS[array.type])


def _as_numbers(array: pa.Array) -> pa.Array:
    """What is no number becomes NaN, so that it is an error only in a column that is read."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    may_be_whole = not array.null_count and not pa.types.is_floating(array.type)
    for kind in [pa.int64(), pa.uint64()] * may_be_whole + [pa.float64()]:
        try:
            numbers = array.cast(kind, safe=kind != pa.float64())
        except pa.ArrowException:
            continue
        return numbers.fill_null(float("nan")) if numbers.null_count else numbers
    return pa.repeat(float("nan"), len(array))
