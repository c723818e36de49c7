"""The manual, held against the code."""

import json
import re
import shlex

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from pacenote.cli.main import app
from pacenote.config import schema
from support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
PLAIN_DEFAULTS = ("", None)  # shown as an empty cell, or in words


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def anchors(page):
    found = tokens(page)
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target.partition("#")[::2] for target in targets if target and "://" not in target]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "llms.txt"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    targets = [(page.parent / file if file else page, anchor) for file, anchor in links(page)]
    assert [(file, at) for file, at in targets if not file.exists() or (at and at not in anchors(file))] == []


@pytest.mark.parametrize("index", ["README.md", "llms.txt"])
def test_each_page_is_listed(index):
    assert set(ROOT.glob("docs/*.md")) <= {ROOT / file for file, _ in links(ROOT / index)}


def commands(group, path=()):
    for name, command in group.commands.items():
        inner = hasattr(command, "commands")
        yield from commands(command, (*path, name)) if inner else [((*path, name), command)]


def examples():
    blocks = (token.content for page in PAGES for token in tokens(page) if token.info == "sh")
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    lines += [
        cell for page in PAGES for cell in re.findall(r"^\| `(pacenote .*?)` \|", page.read_text("utf-8"), re.MULTILINE)
    ]
    calls = (re.search(r"(?:^|[ |(])pacenote (.*)", line.partition("#")[0]) for line in lines)
    return [shlex.split(re.split(r" (?:\||>|&&) ", call[1])[0]) for call in calls if call]


def test_each_command_has_an_example_and_each_example_uses_real_flags():
    known, shown = dict(commands(get_command(app))), set()
    for words in examples():
        path = tuple(words[:2]) if tuple(words[:2]) in known else tuple(words[:1])
        flags = {flag for parameter in known[path].params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--[\w-]+", word)} <= flags, words
        shown.add(path)
    assert shown == set(known)


def rows(page, start, end):
    """Each key in the tables between those words, with the cell that gives its default."""
    part = (ROOT / "docs" / page).read_text("utf-8").partition(start)[2].partition(end)[0]
    cells = (line.split("|")[1:3] for line in part.splitlines() if line.startswith("| `"))
    return {key: default.strip() for keys, default in cells for key in re.findall(r"`(.+?)`", keys)}


def defaults(table, prefix=""):
    for name, field in table.model_fields.items():
        if isinstance(field.default, schema.SettingsTable):
            yield from defaults(type(field.default), f"{name}.")
        elif name not in ("models", "mcp"):
            yield prefix + name, None if field.is_required() else field.default


@pytest.mark.parametrize(
    ("table", "page", "start", "end"),
    [
        (schema.Settings, "settings.md", "## Keys", "[models.NAME]"),
        (schema.ModelSettings, "settings.md", "[models.NAME]", "[mcp.NAME]"),
        (schema.McpSettings, "settings.md", "[mcp.NAME]", "\n## "),
        (schema.CanarySettings, "steps.md", "## canary", "\n## "),
    ],
)
def test_each_setting_is_listed_with_its_default(table, page, start, end):
    real = {re.sub(r"^canary\..*", "canary.*", key): value for key, value in defaults(table)}
    shown = rows(page, start, end)
    assert shown.keys() == real.keys()
    for key, value in real.items():
        is_described = not shown[key].startswith("`") or key.endswith("_query")
        if value not in PLAIN_DEFAULTS and not (is_described and (value == [] or key.endswith("_query"))):
            assert re.findall(r"`(.+?)`", shown[key])[:1] == [json.dumps(value).strip('"')], key
