"""A distinct output name for each recording."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path


def output_names(paths: Sequence[Path]) -> list[str]:
    """Each file's stem. Where stems clash, the extension is added, and then the folders."""
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links stay links)
    names = [path.stem for path in absolute]
    depths = [0] * len(paths)
    while clashing := _clashes(names):
        for index in clashing:
            depths[index] += 1
            parts = absolute[index].parts[1:]
            # Past the whole path, the names differ only in case or in where the folders end.
            number = f"-{index + 1}" * max(0, depths[index] - len(parts))
            names[index] = "_".join(parts[-depths[index] :]) + number
    return names


def comparable(name: str) -> str:
    """A name as file systems that ignore case and the form of accents compare it."""
    return unicodedata.normalize("NFC", name).casefold()


def _clashes(names: Iterable[str]) -> list[int]:
    keys = [comparable(name) for name in names]
    counts = Counter(keys)
    return [index for index, key in enumerate(keys) if counts[key] > 1]
