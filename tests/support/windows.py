"""The tests that cannot run on Windows, or only not under Wine, by reason. Each is a part of a test's ID."""

from support.programs import IS_WINDOWS, IS_WINE

ON_WINDOWS = {
    "Windows allows no escape in a file's name": ["test_escapes_from_the_model_and_from_files"],
    "Windows cannot delete an open file": ["test_an_edit_that_cannot_be_put_on_record"],
}
UNDER_WINE = {
    "under Wine 8, bash cannot fork a program": ["test_a_kill_of_either_side"],
    "Wine 8 lacks a socket option that Anthropic's SDK sets": ["by_anthropic]", "test_anthropics_thinking_goes_back"],
}


def reason_to_skip(test_id):
    lists = (ON_WINDOWS if IS_WINDOWS else {}) | (UNDER_WINE if IS_WINE else {})
    return next((reason for reason, parts in lists.items() if any(part in test_id for part in parts)), None)
