"""How tests are recognised in a source file, and in a runner's output."""

import pytest

from pacenote.pipeline.patches import tests_in

RUST = """fn one() -> i32 {
    2
}

#[cfg(test)]
mod tests {
    #[test]
    fn is_one() {
        assert_eq!(one(), 1);
    }
}

fn two() {}
"""
PYTHON = '''def one():
    """
    >>> one()
    1
    """
    return 2


def test_one():
    assert one() > 0


n = 3
'''


@pytest.mark.parametrize(
    ("source", "old", "new", "is_an_edit"),
    [
        (RUST, "    2", "    1", False),
        (RUST, "two() {}", "two() { one(); }", False),
        ("/// One.\n/// ```\n/// assert!(a);\n/// ```\nfn a() {}", "(a)", "(b)", True),
        ("/// One.\n/// ```\n/// assert!(a);\n/// ```\nfn a() {}", "One", "Two", False),
        ("class Db:\n    def test_connection(self):\n        return 1", "1", "2", False),
        (RUST, "(), 1", "(), 2", True),
        (RUST, "#[cfg(test)]", "#[cfg(windows)]\n#[cfg(test)]", True),
        (PYTHON, "return 2", "return 1", False),
        (PYTHON, "n = 3", "n = 4", False),
        (PYTHON, "    1\n", "    2\n", True),
        (PYTHON, "> 0", "> -1", True),
        (PYTHON, "def test_one", "@off\ndef test_one", True),
    ],
)
def test_a_test_within_a_source_file_is_told_from_the_code_around_it(source, old, new, is_an_edit):
    assert (tests_in.inline(source.split("\n")) != tests_in.inline(source.replace(old, new).split("\n"))) == is_an_edit


@pytest.mark.parametrize(
    ("output", "count"),
    [
        ("==== 1 failed, 2 passed, 4 skipped in 0.03s ====", 3),
        ("1 passed, 1 error in 0.03s", 1),
        ("2 errors in 0.03s", 1),
        ("Ran 5 tests in 0.001s\n\nFAILED (failures=1, skipped=2)", 3),
        ("test result: FAILED. 3 passed; 1 failed; 2 ignored; 0 measured", 4),
        ("Tests:       1 failed, 2 skipped, 3 passed, 6 total", 4),
        ("Tests run: 2, Failures: 0, Errors: 0, Skipped: 0\nTests run: 7, Failures: 1, Errors: 0, Skipped: 1", 6),
        ("# tests 4\n# pass 2\n# fail 1\n# skipped 1", 3),
        ("A.java:1: error: no\n2 errors\nlog: 9 failed", 0),
    ],
)
def test_the_tests_that_ran_are_counted(output, count):
    assert tests_in.count_run(output) == count


def test_a_test_that_cargo_no_longer_runs_is_noticed():
    before = "test tests::adds ... FAILED\ntest src/lib.rs - add (line 3) ... FAILED"
    assert tests_in.vanished(before, "test other ... ok\ntest src/lib.rs - add (line 4) ... ok") == ["tests::adds"]
