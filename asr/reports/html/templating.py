"""Filling the templates. Users' text reaches a page escaped, or as JSON for `textContent`."""

import json
import zlib
from base64 import b64encode
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals["static"] = _static
    return made


def pack(value: object, default: Callable[[Any], Any] | None = None) -> str:
    """Compressed JSON in base64, for the page's `unpack`."""
    return b64encode(zlib.compress(json.dumps(value, default=default).encode())).decode()


def _static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text(encoding="utf-8")
