"""Writes the same rows into the given folder as JSONL, and as Parquet in the ways that users do."""

import datetime
import decimal
import json
import sys
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(sys.argv[1])
rows: list[dict[str, Any]] = [
    {
        "prompt": [{"role": "system", "content": "Zoë\r\n"}] * (i % 3)
        + [{"role": "user", "content": f'"{i}" \\'}],
        "reward_model": {"style": None, "ground_truth": str(i)},
        "grid": [None, [], [[]], [[1, None], None, [], [i]]][i % 4],
        "info": [
            None,
            {"tags": None, "x": 0.5},
            {"tags": [{"a": ["b", "c"]}, None, {"a": []}], "x": 12.0},
        ][i % 3],
        "flag": i % 2 == 0,
    }
    for i in range(300)
]
(folder / "rows.jsonl").write_text(
    "".join(json.dumps(r, separators=(",", ":")) + "\n" for r in rows)
)
table = pa.Table.from_pylist(rows)
for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4"):
    pq.write_table(table, folder / f"same-{codec}.parquet", compression=codec)
pq.write_table(table, folder / "same-v2.parquet", data_page_version="2.0", use_dictionary=False)
pq.write_table(
    table, folder / "same-small.parquet", row_group_size=70, data_page_size=256, write_batch_size=8
)
pq.write_table(table, folder / "same-item.parquet", use_compliant_nested_type=False, version="1.0")
datasets.disable_progress_bars()
datasets.Dataset.from_list(rows).to_parquet(folder / "same-datasets.parquet")

types = {
    "question": pa.array(["q"], pa.large_string()),
    "category": pa.array(["c"]).dictionary_encode(),
    "float32": pa.array([0.1], pa.float32()),
    "float64": pa.array([1234567.5]),
    "nan": pa.array([float("nan")]),
    "int8": pa.array([-3], pa.int8()),
    "uint64": pa.array([2**64 - 1], pa.uint64()),
    "decimal": pa.array([decimal.Decimal("-1.50")]),
    "map": pa.array([[("A", 1), ("B", None)]], pa.map_(pa.string(), pa.int32())),
    "json": pa.array(['{"a": [1]}'], pa.json_()),
    "null": pa.array([None]),
    "date": pa.array([datetime.date(2020, 1, 2)]),
    "image": pa.array([{"bytes": b"\x89PNG"}]),
}
pq.write_table(pa.table(types), folder / "types.parquet")
pq.write_table(table.slice(0, 0), folder / "empty.parquet")
