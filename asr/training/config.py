"""The settings of a training run. docs/training.md explains each."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    ValidationError,
    field_validator,
    model_validator,
)

from asr.datasets import FORMATS
from asr.errors import UsageError
from asr.files import check_nesting, read_text
from asr.text import NORMALIZERS
from asr.text.languages import language_code
from asr.transcription.options import MAX_BEAM_SIZE, Options

Count = Annotated[int, Field(ge=0, strict=True)]
Size = Annotated[int, Field(ge=1, strict=True)]
Positive = Annotated[float, Field(gt=0, strict=True)]
Fraction = Annotated[float, Field(ge=0, lt=1, strict=True)]

# By family, the tables' defaults. Canary's encoder runs once, so its input can't vary by epoch.
_DEFAULTS: dict[str, dict[str, dict[str, Any]]] = {
    "canary": {
        "canary": {},
        "training": {"epochs": 3, "learning_rate": 3e-4},
        "augmentation": {"speeds": [1.0], "band_masks": 0, "time_masks_per_second": 0},
    },
    "whisper": {"training": {"epochs": 3, "learning_rate": 3e-5}},
    "rnn": {"training": {"learning_rate": 2e-3}},
}


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Data(_Table):
    train: Annotated[tuple[Path, ...], Field(min_length=1)]
    language: str
    held_out: Annotated[float, Field(gt=0, lt=1)] | Path = 0.1  # a share of speakers, or a set
    format: Literal[FORMATS] | None = None  # type: ignore[valid-type]
    split: str | None = None  # the part of each training set
    held_out_split: str | None = None
    audio_column: str | None = None
    text_column: str | None = None
    speaker_column: str | None = None

    @field_validator("language", mode="before")
    @classmethod
    def _as_code(cls, value: object) -> object:
        if not isinstance(value, str) or (code := language_code(value)) is None:
            raise ValueError(f"{value!r} is not a known language")
        return code

    @field_validator("train", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str | Path) else value


class Rnn(_Table):
    merges: Count = 500
    bands: Annotated[Size, Field(le=128)] = 40
    channels: tuple[Size, ...] = (32, 64)
    strides: Annotated[tuple[Size, ...], Field(min_length=1)] = (2, 2)
    width: Annotated[Size, Field(multiple_of=2)] = 256
    layers: Size = 2
    decoder_width: Size = 128
    dropout: Fraction = 0.2
    ctc_weight: Fraction = 0.5
    ctc_share: Fraction = 0.5

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.channels) != len(self.strides):
            raise ValueError("channels and strides each need one number for each convolution")
        if self.ctc_share and not self.ctc_weight:
            raise ValueError("ctc_share must be 0 where ctc_weight is, since CTC is then untrained")
        return self


class Whisper(_Table):
    model: str
    freeze: tuple[str, ...] = ()  # patterns of tensor names


class Canary(_Table):
    model: str = "canary"


class Schedule(_Table):
    epochs: Size
    learning_rate: Positive
    batch_seconds: Positive = 30.0
    warmup: Fraction = 0.1
    weight_decay: Annotated[float, Field(ge=0)] = 0.01
    label_smoothing: Fraction = 0.0
    averaging: Fraction = 0.0


class Augmentation(_Table):
    # In hundredths: a finer ratio of rates would need a huge resampling kernel.
    speeds: Annotated[
        tuple[Annotated[float, Field(ge=0.5, le=2, multiple_of=0.01)], ...], Field(min_length=1)
    ] = (0.9, 1.0, 1.1)
    band_masks: Count = 2
    band_mask_share: Fraction = 0.15
    time_masks_per_second: Annotated[float, Field(ge=0, le=100)] = 1.0
    time_mask_seconds: Annotated[float, Field(ge=0)] = 0.1


class Validation(_Table):
    every: Size = 1  # epochs
    beam_size: Annotated[Size, Field(le=MAX_BEAM_SIZE)] = Options.beam_size
    normalizer: Literal[NORMALIZERS] = "default"  # type: ignore[valid-type]
    equivalences: FilePath | None = None


class Config(_Table):
    output: Path
    seed: Count = 0
    data: Data
    canary: Canary | None = None
    rnn: Rnn | None = None
    whisper: Whisper | None = None
    training: Schedule
    augmentation: Augmentation = Augmentation()
    validation: Validation = Validation()

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, tables: dict[str, Any]) -> dict[str, Any]:
        family, *others = [name for name in _DEFAULTS if tables.get(name) is not None] or ["canary"]
        if others:
            raise ValueError("it can have only one of the tables [canary], [whisper] and [rnn]")
        if family == "canary" and tables.get("augmentation"):
            raise ValueError("augmentation: Canary takes none, since its encoder runs only once")
        return tables | {
            name: {**defaults, **given}
            for name, defaults in _DEFAULTS[family].items()
            if isinstance(given := tables.get(name) or {}, Mapping)
        }

    @property
    def family(self) -> str:
        return next(name for name in _DEFAULTS if getattr(self, name))

    @property
    def pretrained(self) -> str | None:
        """The model to fine-tune, as --model would name it."""
        table = self.canary or self.whisper
        return table.model if table else None

    def settings(self) -> dict[str, Any]:
        """All that the result depends on, by dotted name. The data count, but not their paths."""
        choosing = {"train", "format", "split", "held_out_split"}
        tables = self.model_dump(mode="json", exclude={"output": True, "data": choosing})
        if tables["validation"].pop("equivalences"):
            tables["validation"]["equivalences"] = "a file"
        if isinstance(self.data.held_out, Path):
            tables["data"]["held_out"] = "a set"
        return {"seed": tables.pop("seed")} | {
            f"{name}.{key}": value
            for name, table in tables.items()
            for key, value in (table or {}).items()
        }


def read_config(source: str | Path | Mapping[str, Any], changes: Mapping[str, Any]) -> Config:
    """A TOML file or its tables, with `changes` by dotted name. One error names every fault."""
    where = "the config" if isinstance(source, Mapping) else source
    try:
        tables = dict(source) if isinstance(source, Mapping) else _read_toml(Path(source))
        for name, value in changes.items():
            table, _, key = name.partition(".")
            if key and not isinstance(tables.get(table, {}), Mapping):
                raise UsageError(f"{where}: {name}: {table} is not a table")
            tables[table] = {**tables.get(table, {}), key: value} if key else value
        return Config.model_validate(tables)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for problem in error.errors():
            unknown = problem["type"] == "extra_forbidden"
            message = "no such setting" if unknown else problem["msg"].removeprefix("Value error, ")
            problems.setdefault(".".join(map(str, problem["loc"][:2])), message)
        lines = [": ".join(filter(None, (str(where), *each))) for each in problems.items()]
        raise UsageError("\n".join(lines)) from error


def _read_toml(path: Path) -> dict[str, Any]:
    check_nesting(text := read_text(path), path)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from error
