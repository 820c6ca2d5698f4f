"""The manual's pages, and the commands in them."""

import shlex
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PATTERNS = ("*.md", "docs/*.md", "recipes/*/README.md", "samples/README.md")
PAGES = sorted(page for pattern in PATTERNS for page in ROOT.glob(pattern))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def blocks(page, *languages):
    return [
        each.content for each in tokens(page) if each.type == "fence" and each.info in languages
    ]


def commands(page):
    """The arguments of each `asr` command in the page's shell blocks."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    shown = "".join(blocks(page, "console")).replace("\\\n", " ").splitlines()
    lines += [line[2:] for line in shown if line.startswith("$ ")]
    found = []
    for line in lines:
        if line.startswith("asr ") or "| asr " in line:
            words = shlex.split(line[line.index("asr ") :], comments=True)[1:]
            ends = [n for n, word in enumerate(words) if word in ("|", "&", ">", "2>&1")]
            found.append(words[: min(ends, default=None)])
    return found
