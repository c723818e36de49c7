import pytest

from pacenote.chat.task_kind import kind_of

GOALS = {
    "change": [
        "raise the tax to 25%",
        "Please raise ValueError for a negative price",
        "throw away the cache at start",
        "fail the build on a warning",
        "the import should fail if the file is empty",
        "hang the banner above the list",
        "leak less detail in error pages",
        "log failed payments",
        "make it so that total raises an error for None",
        "change the port to 8080",
        "the tax is now 25%",
        "the report of pay raises needs a total",
        "the fail-safe timer: 5 s",
    ],
    "bug": [
        "fix the rename",
        "total() raises KeyError for an empty cart",
        "the tests fail on Windows",
        "build fails on Windows",
        "update throws when the list is empty",
        "it hangs at exit",
        "there is a memory leak in the pool",
        "crash on start",
        "it should not crash on empty input",
        "make the failing test pass",
    ],
    "feature": ["add a leak detector", "implement failover"],
    "refactoring": ["rename fail to abort"],
    "upgrade": ["port it to Python 3.13", "update requests to 2.32.0"],
}


@pytest.mark.parametrize("kind", GOALS)
def test_a_goal_has_its_kind(kind):
    assert {goal: found for goal in GOALS[kind] if (found := kind_of(goal, ())) != kind} == {}


def test_a_goal_with_no_keyword_goes_by_earlier_messages():
    assert kind_of("the same for the rest", ["/fix the rounding"]) == "bug"
