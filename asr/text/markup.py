"""sclite's notation in a reference: `{ a / b c / @ }`, optional `(words)` and `(frag-)`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from asr.errors import AsrError
from asr.text.words import Normalizer

DEEPEST = 20  # alternatives inside alternatives

_OPTIONAL = r"(?<![^\s{/])\([^\s(){}]+\)(?![^\s}/])"
_NOTHING = r"(?<![^\s{/])@(?![^\s}/])"
_SYMBOL = re.compile(rf"{_OPTIONAL}|{_NOTHING}|[{{/}}]")
_FRAGMENT = re.compile(r"(?<!\S)\([^\s(){}]*\w-\)(?!\S)")


@dataclass(slots=True)
class Lattice:
    """A reference's words, with those of every alternative, in the order written.

    Node n is the point before `words[n]`. A symbol of the notation takes the place of a word, as
    an empty string, and the node after it is reached from its `sources` without using a word.
    """

    words: list[str]
    sources: dict[int, list[int]] = field(default_factory=dict)
    optional: set[int] = field(default_factory=set)  # words that may be left out
    empty: set[int] = field(default_factory=set)  # the node after each @
    # The stretches of text between symbols: (first word, start, end), the last two in characters.
    pieces: list[tuple[int, int, int]] = field(default_factory=list)
    # The words of each first alternative and outside any, each with the node before it at which
    # the lattice can be cut in two, if there is one.
    first_path: list[tuple[int, int | None]] = field(default_factory=list)
    # Whether edits have sclite's weights, as in any text with its notation. If not, the fewest win.
    sclite_weights: bool = False


def mark_sclite(text: str) -> str:
    """A text of a trn or STM file, written so that it keeps sclite's meaning anywhere.

    In prose, "he said (quietly) yes" has four words that were all said. So parentheses make a word
    optional only in a text that has more of the notation, and here they get braces if it has none.
    """
    if next(_symbols(text), None):
        return text
    return re.sub(f"{_OPTIONAL}|{_NOTHING}", r"{\g<0>}", text)


def plain_text(reference: str) -> str:
    """A reference without the notation: each first alternative, and the optional words."""
    lattice = read_reference(reference, Normalizer())
    if not lattice.sources:
        return reference
    return " ".join(lattice.words[index] for index, _ in lattice.first_path)


def read_reference(text: str, normalizer: Normalizer) -> Lattice:
    symbols = list(_symbols(text)) if "{" in text or "-)" in text else None
    if not symbols:
        return Lattice(normalizer.words(text))
    lattice = Lattice([], sclite_weights=True)
    words, path = lattice.words, lattice.first_path
    groups: list[list[int]] = []  # for each open brace: its first node, then where branches ended

    def add_piece(start: int, end: int, split: Callable[[str], list[str]]) -> range:
        first = len(words)
        lattice.pieces.append((first, start, end))
        words.extend(split(text[start:end]))
        added = range(first, len(words))
        if all(len(group) == 1 for group in groups):
            for index in added:
                cut: int | None = index
                if groups:  # only before the outermost brace, for the first word inside it
                    brace = groups[0][0] - 1
                    cut = None if path and path[-1][0] > brace else brace
                path.append((index, cut))
        return added

    def add_symbol(*sources: int) -> None:
        words.append("")
        lattice.sources[len(words)] = list(sources)

    def optional_words(written: str) -> list[str]:
        if not _FRAGMENT.fullmatch(f"({written})"):
            return normalizer.words(written)
        stem = "".join(normalizer.words(written[:-1]))
        return [f"{stem}-"] if stem else []

    position = 0
    for symbol in symbols:
        add_piece(position, symbol.start(), normalizer.words)
        position = symbol.end()
        if symbol[0] == "{":
            add_symbol(len(words))
            groups.append([len(words)])
            if len(groups) > DEEPEST:
                raise AsrError(f"a reference has alternatives nested more than {DEEPEST} deep")
        elif symbol[0] == "/":
            groups[-1].append(len(words))
            add_symbol(groups[-1][0])
        elif symbol[0] == "}":
            add_symbol(*groups.pop()[1:], len(words))
        elif symbol[0] == "@":
            add_symbol(len(words))
            lattice.empty.add(len(words))
        else:
            add_symbol(len(words))
            lattice.optional.update(add_piece(symbol.start() + 1, position - 1, optional_words))
            add_symbol(len(words))
    add_piece(position, len(text), normalizer.words)
    return lattice


def _symbols(text: str) -> Iterator[re.Match[str]]:
    """The symbols that are notation. Braces with no partner, or as in {laugh}, are only text."""
    found: list[re.Match[str]] = []
    groups: list[list[re.Match[str]]] = []  # the symbols directly inside each open brace
    loose: list[re.Match[str]] = []
    for symbol in _SYMBOL.finditer(text):
        if symbol[0] == "{":
            groups.append([symbol])
        elif symbol[0] == "}":
            if groups and len(group := groups.pop()) > 1:
                found += [*group, symbol]
        elif groups:
            groups[-1].append(symbol)
        elif symbol[0] != "/":
            loose.append(symbol)
    if found or _FRAGMENT.search(text):
        yield from sorted(found + loose, key=lambda symbol: symbol.start())
