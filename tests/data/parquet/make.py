"""Writes hits.csv again as pandas and Polars do. Run it in this folder.

hits.csv is from `helixa simulate --scenario muons --events 2 --set gun.count=2 --format csv`, with its lengths
rounded to what half precision holds, so that every type stores the same numbers.
"""

from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

IDS = ["event", "hit_id", "layer", "module_id", "size_v"]
LENGTHS = ["x", "y", "z"]

hits = pd.read_csv("hits.csv")
frame = pl.read_csv("hits.csv")


def typed(ids, lengths):
    return hits.astype(dict(zip(IDS + LENGTHS, ids + lengths, strict=True)))


def save(table, name, **options):
    table.to_parquet(f"{name}.parquet", write_statistics=False, **options)


nullable = typed(["UInt8", "Int64", "Int8", "UInt16", "Int16"], ["Float32", "Float64", "float16"])
save(hits.iloc[::-1].set_index("hit_id"), "pandas-snappy-index", index=True)
save(hits.sample(frac=1, random_state=1).rename(columns=str.upper), "pandas-none-shuffled", compression=None)
save(typed(["uint64", "uint32", "int8", "int16", "int32"], ["float16"] * 3), "pandas-lz4-narrow", compression="lz4")
save(
    typed(["float16", "float32", "float64", "float32", "float64"], ["float32"] * 3),
    "pandas-zstd-floats",
    compression="zstd",
)
save(hits.astype("category"), "pandas-brotli-categories", compression="brotli")
save(nullable, "pandas-gzip-v2-nullable", compression="gzip", data_page_version="2.0")
encodings = {"hit_id": "DELTA_BINARY_PACKED", "y": "BYTE_STREAM_SPLIT"}
options = {"data_page_version": "2.0", "use_dictionary": False, "column_encoding": encodings}
save(hits, "pandas-brotli-v2-encodings", compression="brotli", **options)
save(hits, "checksums", compression=None, use_dictionary=False, write_page_checksum=True)
decimals = {name: hits[name].map(Decimal).astype(pd.ArrowDtype(pa.decimal128(34, 24))) for name in ["hit_id", *LENGTHS]}
save(hits.assign(**decimals), "pandas-decimals")

widths = {"event": pl.UInt8, "hit_id": pl.UInt64, "layer": pl.Int8, "module_id": pl.UInt32, "x": pl.Float16}
frame.cast(widths).write_parquet("polars-zstd-narrow.parquet", statistics=False)
categories = pl.col("event", "layer").cast(pl.String).cast(pl.Categorical)
frame.with_columns(categories).write_parquet("polars-lz4-categories.parquet", compression="lz4", statistics=False)
as_decimals = {"event": pl.Decimal(5, 2), "hit_id": pl.Decimal(15, 0), "z": pl.Decimal(34, 24)}
exact = pl.read_csv("hits.csv", schema_overrides=as_decimals)
exact.write_parquet("polars-snappy-decimals.parquet", compression="snappy", statistics=False)
for codec in ["gzip", "brotli", "uncompressed"]:
    extra = frame.with_row_index().with_columns(note=pl.lit("text"))
    extra.write_parquet(f"polars-{codec}-extra.parquet", compression=codec, statistics=False)

first = hits[hits.event == 0]
save(first.drop(columns="hit_id").set_index(pd.RangeIndex(1, len(first) + 1, name="hit_id")), "refused-range-index")
save(hits.assign(hit_id=(hits.hit_id + 2**24).astype("float32")), "refused-rounded-ids")
save(nullable.assign(y=nullable.y.mask(nullable.index == 2)), "refused-missing-value")
save(hits.assign(layer=["0", "0", "outer"] + ["0"] * (len(hits) - 3)), "refused-words")


def thrift(number, length=4):
    """A whole number as Parquet's metadata has it, padded to a length."""
    return bytes((2 * number >> 7 * place) & 0x7F | (0x80 if place < length - 1 else 0) for place in range(length))


def bomb(name, x, groups=1, lie=None, **options):
    table = pa.table({"x": x, "y": pa.repeat(0.0, len(x)), "z": pa.repeat(0.0, len(x))})
    path = Path(f"bomb-{name}.parquet")
    pages = {"data_page_size": 1 << 30, "max_rows_per_page": 1 << 30, "write_statistics": False, "store_schema": False}
    with pq.ParquetWriter(path, table.schema, **pages, **options) as writer:
        for _ in range(groups):
            writer.write_table(table, row_group_size=len(x))
    if lie:
        path.write_bytes(lie(path.read_bytes()))


def first_page_states(size):
    return lambda data: data[:7] + thrift(size, 5) + data[12:]


ROWS = 50_000_000
zeros, long_text = pa.repeat(0.0, ROWS), pa.array(["0" * 200_000_000])
bomb("group", zeros)
bomb("groups", zeros[:5_000_000], groups=10)
# The pages' own counts follow another byte than the footer's.
bomb("footer-lies", zeros, lie=lambda data: data.replace(b"\x16" + thrift(ROWS), b"\x16" + thrift(3)))
bomb("page-states-much", long_text, compression="zstd", lie=first_page_states(2**31 - 1))
bomb("page-states-little", long_text, compression="brotli", lie=first_page_states(100))
