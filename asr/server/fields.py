"""A request's form, checked. Each of OpenAI's fields is honoured, harmless, or refused."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    field_validator,
)
from starlette.datastructures import FormData

from asr.server.errors import ApiError
from asr.server.limits import LONGEST_TERM, MAX_PROMPT, MAX_TERMS, MAX_WIDTH

ResponseFormat = Literal["json", "text", "srt", "vtt", "verbose_json", "diarized_json"]
_Short = Annotated[str, StringConstraints(max_length=LONGEST_TERM)]

_LISTS = ("timestamp_granularities", "include", "keywords", "languages")
_IGNORED = ("chunking_strategy",)  # the audio is always cut at pauses
_KNOWN_SPEAKERS = ("known_speaker_names", "known_speaker_references")


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str | None = None
    language: _Short | None = None
    languages: list[_Short] = Field([], max_length=100)
    prompt: str = Field("", max_length=MAX_PROMPT)
    keywords: list[_Short] = Field([], max_length=MAX_TERMS)
    response_format: ResponseFormat = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = []
    include: list[Literal["logprobs"]] = []
    stream: bool = False
    temperature: float = Field(0, ge=0, le=1)  # it has no effect, since nothing is sampled
    # OpenAI's API doesn't have these.
    beam_size: int | None = Field(None, ge=1, le=MAX_WIDTH)
    speakers: str | None = Field(None, max_length=2000)

    @field_validator("speakers")
    @classmethod
    def _read_boolean(cls, value: str) -> str | None:
        """Clients send True as `true`, which would otherwise name the only speaker."""
        return {"true": "auto", "false": None}.get(value.lower(), value)

    @classmethod
    def from_form(cls, form: FormData) -> Self:
        """Clients write a list as `name[]`, `name[0]` or `name`, and may send empty fields."""
        values: dict[str, list[object]] = {}
        for key, value in form.multi_items():
            name = key.partition("[")[0]
            if name != "file" and name not in _IGNORED and value != "":
                values.setdefault(name, []).append(value)
        if name := next((name for name in _KNOWN_SPEAKERS if name in values), ""):
            advice = "send speakers=Ann,Ben to name them in the order of their first words"
            raise ApiError(400, f"speakers can't be recognized from samples; {advice}", name)
        try:
            fields = cls.model_validate(
                {name: each if name in _LISTS else each[-1] for name, each in values.items()}
            )
        except ValidationError as error:
            first = error.errors()[0]
            name, is_unknown = str(first["loc"][0]), first["type"] == "extra_forbidden"
            message = f"there is no field {name!r}" if is_unknown else f"{name}: {first['msg']}"
            raise ApiError(400, message, name) from None
        fields._check_together()
        return fields

    def _check_together(self) -> None:
        if self.language and self.languages:
            raise ApiError(400, "send language or languages, not both", "languages")
        needs = {
            "timestamp_granularities": ("word" in self.timestamp_granularities, ["verbose_json"]),
            "include": (bool(self.include), ["json"]),
            "stream": (self.stream, ["json", "text", "diarized_json"]),
        }
        for name, (is_asked, formats) in needs.items():
            if is_asked and self.response_format not in formats:
                raise ApiError(400, f"{name} needs response_format {' or '.join(formats)}", name)

    @property
    def needs_times(self) -> bool:
        """Whether the response shows word times, or has speakers that are placed by them."""
        return self.response_format not in ("json", "text") or self.speakers is not None

    @property
    def wanted_speakers(self) -> str | None:
        return self.speakers or ("auto" if self.response_format == "diarized_json" else None)
