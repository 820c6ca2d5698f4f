"""The reader of Hugging Face's Parquet files, which usually hold the audio too."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.datasets.columns import column_key, find_layout, read_row, read_rows
from asr.datasets.entries import Entry, name_by_audio
from asr.datasets.reading import Reading
from asr.errors import AsrError

MAX_AUDIO_BYTES = 8 * 10**9  # of one set, since its audio is held in memory
_AUDIO_TYPE = re.compile(r"struct<.*\bbytes: (large_)?binary")
_BULKY_TYPE = re.compile(r"binary|struct<|list<\w+: (float|double|int|list)")


def read_parquet(path: Path, reading: Reading) -> list[Entry]:
    """The rows, without their audio: `load_audio` gets it for those that are used."""
    reading.files.append(path)
    with _opened(path) as file:
        kinds = {each.name: str(each.type) for each in file.schema_arrow}
        audio = [name for name, kind in kinds.items() if _AUDIO_TYPE.match(kind)]
        plain = [name for name, kind in kinds.items() if not _BULKY_TYPE.search(kind)]
        table = file.read(columns=[*plain, *(f"{name}.path" for name in audio)])
        table = table.rename_columns(list(map(column_key, table.column_names)))
        rows = [(f"{path}: row {n}", row) for n, row in enumerate(table.to_pylist(), 1)]
    wanted = column_key(reading.columns.audio_column or "")
    inside = [name for name in audio if wanted in ("", column_key(name))]
    if len(inside) != 1:
        return read_rows(rows, path, path.parent, reading)

    key = column_key(inside[0])
    own = replace(reading, columns=replace(reading.columns, audio_column=key))
    layout = find_layout(list(dict.fromkeys([*table.column_names, key])), str(path), own)
    entries = []
    for index, (place, row) in enumerate(rows):
        row[key] = (row.get(key) or {}).get("path") or f"{path.stem}-{index + 1}.wav"
        if entry := read_row(place, row, layout, path.parent, reading):
            entries.append(replace(entry, stored=(path, inside[0], index)))
    if not reading.columns.id_column and len({entry.id for entry in entries}) < len(entries):
        entries = [replace(entry, id="") for entry in entries]  # FLEURS's ids are of sentences
    return name_by_audio(entries)


def load_audio(entries: Sequence[Entry]) -> dict[tuple[Path, str, int], bytes]:
    """The audio that is stored for these entries. A row that only names a file has none."""
    wanted: dict[tuple[Path, str], set[int]] = defaultdict(set)
    for entry in entries:
        if entry.stored:
            wanted[entry.stored[:2]].add(entry.stored[2])
    size = 0.0
    for (path, _), rows in wanted.items():
        with _opened(path) as file:
            size += path.stat().st_size * len(rows) / file.metadata.num_rows
        if size > MAX_AUDIO_BYTES:
            raise AsrError(
                f"{path.parent}: over {MAX_AUDIO_BYTES / 1e9:g} GB of audio in Parquet files "
                "isn't read at once; use fewer of the files, or save the audio as files"
            )
    audio = {}
    for (path, column), rows in wanted.items():
        with _opened(path) as file:
            batches = file.iter_batches(batch_size=16, columns=[f"{column}.bytes"])
            cells = (cell for batch in batches for cell in batch.column(0).to_pylist())
            for index, cell in zip(range(max(rows) + 1), cells, strict=False):
                if index in rows and cell and cell["bytes"]:
                    audio[path, column, index] = cell["bytes"]
    return audio


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise AsrError(
            f'{path}: Parquet needs pyarrow: pip install ".[parquet]" in the checkout'
        ) from error
    try:
        # Given a name and not an open file, pyarrow might take it for a URL.
        with path.open("rb") as stream:
            yield pyarrow.parquet.ParquetFile(stream)
    except (pyarrow.ArrowException, OSError) as error:
        cause = getattr(error, "strerror", None) or "not a whole Parquet file"
        raise AsrError(f"{path}: {cause}") from error
