"""Every page's links lead somewhere, and its commands have flags that exist."""

import re
from urllib.parse import unquote, urlsplit

import click
import pytest

from asr.cli.main import cli
from tests.docs.pages import PAGES, README, ROOT, commands, tokens

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = [found[n + 1].content for n, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def local_links(page):
    """The file and the anchor of each link or picture that isn't on the web."""
    inline = [child for each in tokens(page) for child in each.children or ()]
    addresses = [each.attrs.get("href") or each.attrs.get("src") for each in inline]
    parts = [urlsplit(address) for address in addresses if address]
    return [
        ((page.parent / unquote(each.path)).resolve() if each.path else page, each.fragment)
        for each in parts
        if not each.scheme
    ]


@each_page
def test_links_and_anchors_exist(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in local_links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    assert set(ROOT.resolve().glob("docs/*.md")) <= {file for file, _ in local_links(README)}


@each_page
def test_commands_use_flags_that_exist(page):
    for name, *arguments in commands(page):
        command = cli.commands[name]
        flags = {
            flag
            for parameter in command.get_params(click.Context(command))
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in arguments if word.startswith("--")} <= flags, name


@each_page
def test_recipes_that_are_named_exist(page):
    named = re.findall(r"\brecipes/[\w/]+\.(?:py|toml)", page.read_text("utf-8"))
    assert page.name == "CHANGELOG.md" or [n for n in named if not (ROOT / n).exists()] == []


def test_the_list_of_commands_shows_whole_summaries():
    listing = cli.get_help(click.Context(cli, terminal_width=78)).partition("Commands:")[2]
    assert "transcribe" in listing and "..." not in listing
