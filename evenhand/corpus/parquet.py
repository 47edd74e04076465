"""Parquet. Its library is loaded only for such a file."""

import io
import json
from typing import Any

from evenhand.core.errors import UsageError
from evenhand.corpus.limits import check_size
from evenhand.corpus.records import rows_at, table_of_records, table_of_rows, with_class_names
from evenhand.corpus.table import Table

_BYTES_PER_VALUE = 8


def read_parquet(data: bytes, path: str | None, name: str) -> Table:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(data))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        check_size(sum(max(c.total_uncompressed_size, c.num_values * _BYTES_PER_VALUE) for c in chunks), name)
        # A value that many rows repeat is stored once, so the size is measured before it is copied out.
        repeated = {
            c.path_in_schema for c in chunks if c.has_dictionary_page and c.physical_type == "BYTE_ARRAY"
        }
        packed = ParquetFile(io.BytesIO(data), read_dictionary=[*repeated]).iter_batches(use_threads=False)
        check_size(sum(_unpacked_size(column) for batch in packed for column in batch.columns), name)
        table = file.read(use_threads=False)
    except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError, OSError):
        raise UsageError(f"{name} is not a whole Parquet file: copy or export it again.") from None
    if path:
        return table_of_records(rows_at(table.to_pylist(), path, name), name)
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return with_class_names(
        table_of_rows(table.column_names, rows, name), _class_names(table.schema.metadata)
    )


def _unpacked_size(array: Any) -> int:
    from pyarrow import compute, types

    if types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    if types.is_nested(array.type):
        return _unpacked_size(array.values)
    if types.is_dictionary(array.type) and not types.is_primitive(array.type.value_type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    return int(array.nbytes)


def _class_names(metadata: dict[bytes, bytes] | None) -> dict[str, list[str] | None]:
    """The names of each column's classes, from the metadata that Hugging Face writes."""
    try:
        features = json.loads((metadata or {})[b"huggingface"])["info"]["features"]
        return {
            name: kind["names"]
            for name, kind in features.items()
            if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
        }
    except (KeyError, ValueError):
        return {}
