"""Recognises the tool calls that small models write as text."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from pacenote.models.answer import new_call
from pacenote.models.base import ToolCall

# What stands around a call: tags, a marker or a fence.
WRAPPING = re.compile(r"</?(?:tool_call|tool|tools|function_call)s?>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*")
JSON_START = re.compile(r'\{\s*"(?:name|tool|type|function|arguments|parameters|id)"')
NAMED_JSON = re.compile(r"\[TOOL_CALLS\]\s*([\w-]+)\s*(?:\[ARGS\])?\s*(?=\{)")
XML_CALL = re.compile(r'<(function|invoke)(?:=| name=")([\w-]+)"?>(.*?)(?:(</\1>)|\Z)', re.DOTALL)
XML_PARAMETER = re.compile(r'<parameter(?:=| name=")(\w+)"?>\n?(.*?)\n?(?:(</parameter>)|\Z)', re.DOTALL)
MOST_TRIES = 100
DECODER = json.JSONDecoder(strict=False)
Found = tuple[int, int, ToolCall]


def written_calls(text: str, names: Collection[str]) -> tuple[str, tuple[ToolCall, ...]]:
    """Splits text into words and calls. A call must be tagged or end the text; elsewhere it may be a quotation."""
    found: list[Found] = []
    for start, end, call in sorted([*_in_xml(text), *_in_json(text)], key=lambda each: each[0]):
        if call.name in names and not (found and start < found[-1][1]):
            found.append((start, end, call))
    if not found:
        return text, ()
    before, after = text[: found[0][0]], text[found[-1][1] :]
    is_tagged = re.search(r"(?:<tool_call>|\[TOOL_CALLS\])[\s\[]*$", before)
    if not is_tagged and WRAPPING.sub("", after).strip(" \t\r\n];,"):
        return text, ()
    return WRAPPING.sub("", before).strip().removesuffix("[").strip(), tuple(call for _, _, call in found)


def _in_xml(text: str) -> Iterator[Found]:
    """Yields calls in XML. An unclosed tag is matched to the end and dropped, to avoid quadratic time."""
    for call in (call for call in XML_CALL.finditer(text) if call[4]):
        arguments = {name: value for name, value, closer in XML_PARAMETER.findall(call[3]) if closer}
        yield *call.span(), new_call(call[2], arguments or call[3].strip())


def _in_json(text: str) -> Iterator[Found]:
    for named in islice(NAMED_JSON.finditer(text), MOST_TRIES):
        with suppress(ValueError, RecursionError):
            arguments, end = DECODER.raw_decode(text, named.end())
            yield named.start(), end, new_call(named[1], arguments)
    for start in islice(JSON_START.finditer(text), MOST_TRIES):
        with suppress(ValueError, RecursionError, AttributeError):
            value, end = DECODER.raw_decode(text, start.start())
            call = value["function"] if isinstance(value.get("function"), dict) else value
            name, arguments = call.get("name") or call.get("tool"), call.get("arguments", call.get("parameters"))
            if isinstance(name, str) and arguments is not None:
                yield start.start(), end, new_call(name, arguments)
