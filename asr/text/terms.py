"""The terms of a vocabulary: reading a list of them, and the ways that each may be written."""

import re

from asr.text.scripts import UNSPACED

_BULLET = re.compile(r"^\s*(?:[-*+–—]\s+|[•·▪◦‣]\s*|\d{1,3}[.)]\s+)")
# A term in quotes, or what lies between separators. A comma between digits belongs to the term.
_TERM = re.compile(
    r"""\s*(?:["“„«](.*?)["”“»]|['‘](.*?)['’])\s*(?=[,;\t，、；]|$)|((?:\d,\d|[^,;\t，、；])+)"""
)
_SPOKEN_SYMBOLS = {"#": "sharp", "+": "plus", "&": "and", "@": "at"}


def read_terms(text: str) -> list[str]:
    """The terms of a list as people type it: by lines, commas or bullets, quoted or not."""
    lines = [_BULLET.sub("", line).strip() for line in text.splitlines()]
    lines = [line[1:-1] if re.fullmatch(r"\[.*\]", line) else line for line in lines]
    terms = ("".join(groups).strip() for line in lines for groups in _TERM.findall(line))
    return [term for term in terms if re.search(r"\w", term)]


def spoken_form(term: str) -> str:
    """With its symbols as English words: C sharp for C#. Not every model can write them."""
    if not re.match(r"\w", term):  # a leading # or @ isn't said like that
        return term
    return " ".join(
        "".join(f" {_SPOKEN_SYMBOLS[c]} " if c in _SPOKEN_SYMBOLS else c for c in term).split()
    )


def written_forms(term: str) -> list[str]:
    """How a listed term may appear in a model's text."""
    forms = [term, term[:1].upper() + term[1:], spoken_form(term)]  # it may open a sentence
    if term.islower() or term.isupper():  # such a list says nothing about case
        forms += [term.lower(), term.capitalize(), " ".join(map(str.capitalize, term.split()))]
    spaced = [f" {form}" for form in dict.fromkeys(forms)]
    return [*spaced, term] if UNSPACED.match(term) else spaced
