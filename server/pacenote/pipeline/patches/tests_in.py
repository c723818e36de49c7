"""Tells tests from the rest: files by their paths, tests within a source file, and how many a command has run."""

import re
from collections.abc import Iterator
from itertools import takewhile

from pacenote.workspace.document import indentation

PATHS = """test/ tests/ Tests/ *.Tests/ spec/ __tests__/ __mocks__/ __snapshots__/ testdata/ e2e/ **/src/*Test/
    test.* tests.* test_* test-* *_test.* *_tests.* *.test.* *.spec.* *_spec.* *Test.* *Tests.* *IT.java Test[A-Z]*.*
    conftest.py *.snap *.feature"""
START = re.compile(
    r"""\s*(?:\#\[(?:cfg\(test\)|(?:\w+::)?test\b)|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\b
      | ^(?:async\ )?def\ test_|class\ Test[A-Z_]|class\ .*TestCase|test\ "|(?:it|test|describe)\(["'`])""",
    re.VERBOSE,
)
ATTRIBUTE = re.compile(r"\s*(?:@|#!?\[|\[\w)")
SKIPPING = re.compile(
    r"""\b(?:pytest\.(?:skip|xfail|exit|importorskip|mark)|unittest\.(?:skip|expectedFailure)|SkipTest|skipTest|__test__
        |_pytest|PYTEST_\w+|os\._exit|Assumptions?\.|Assume\.|TestAbortedException|t\.Skip|(?:it|test|describe)\.(?:skip|only))
      | @(?:Disabled|Ignore)\b | \#\[ignore | \#!?\[cfg\((?:not\(test|any\(\)) | doctest:\ *\+SKIP
      | ^(?:(?:sys\.|process\.)?exit|quit|raise\ SystemExit)\b""",
    re.VERBOSE | re.MULTILINE,
)
# The summaries of pytest, cargo, Jest and Vitest.
SUMMARY = re.compile(r"^(?:=* ?(?:\d+ [a-z ]+,? )+in [\d.]+s|test result: |\s*Tests:?\s+\d).*", re.MULTILINE)
UNITTEST = re.compile(r"^Ran (\d+) tests? in .*\s+(?:OK|FAILED)(?:.*skipped=(\d+))?", re.MULTILINE)
NODE = re.compile(r"^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)", re.MULTILINE)
CARGO_TEST = re.compile(r"^test (.+?)(?: \(line \d+\))? \.\.\. (ok|FAILED)$", re.MULTILINE)
DOC_COMMENT = re.compile(r"\s*//[/!]")
MAVEN = re.compile(r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (\d+)")


def inline(lines: list[str]) -> list[str]:
    """The lines of the tests that stand in a source file, as Rust's and doctests do, with their attributes."""
    rows, is_fenced = set[int](), False
    for row, line in enumerate(lines):
        if DOC_COMMENT.match(line):
            is_fenced ^= "```" in line
            rows.update([row] * (is_fenced or "```" in line))
        elif line.lstrip().startswith(">>>"):
            examples = takewhile(lambda below: lines[below].strip(" \t\"'"), range(row, len(lines)))
            rows.update(() if row in rows else examples)
        elif START.match(line) and row not in rows:
            rows.update(takewhile(lambda above: ATTRIBUTE.match(lines[above]), range(row - 1, -1, -1)))
            rows.update(_block(lines, row))
    return [lines[row].rstrip() for row in sorted(rows) if lines[row].strip()]


def count_run(output: str) -> int:
    """How many tests passed or failed, by the largest summary in a runner's output; 0 if none is recognised."""
    counts = [int(run) - int(skipped or 0) for kind in (UNITTEST, MAVEN) for run, skipped in kind.findall(output)]
    counts += [int(passed) + int(failed) for passed, failed in NODE.findall(output)]
    for summary in SUMMARY.findall(output):
        counted = sum(map(int, re.findall(r"(\d+) (?:subtests )?(?:passed|failed)", summary)))
        counts.append(counted or int(" error" in summary))
    return max(counts, default=0)


def vanished(before: str, after: str) -> list[str]:
    """Tests that failed and now do not run. cargo stops at the first failing binary, so its counts cannot show that."""
    passed = {name for name, _ in CARGO_TEST.findall(after)}
    return [name for name, outcome in CARGO_TEST.findall(before) if outcome == "FAILED" and name not in passed]


def _block(lines: list[str], top: int) -> Iterator[int]:
    """A test's rows: down to the next line indented no further, past attributes, heading and closing brackets."""
    has_heading, margin = False, len(indentation(lines[top]))
    for row in range(top, len(lines)):
        line = lines[row]
        if line.strip() and len(indentation(line)) <= margin:
            if len(indentation(line)) < margin or (has_heading and line.lstrip()[0] not in "{})]"):
                return
            has_heading = has_heading or not ATTRIBUTE.match(line)
        yield row
