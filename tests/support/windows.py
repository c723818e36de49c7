"""The tests that cannot run on Windows, or only not under Wine, by reason. Each is a part of a test's ID."""

from support.programs import IS_WINDOWS, IS_WINE

ON_WINDOWS = {}
UNDER_WINE = {}


def reason_to_skip(test_id):
    lists = (ON_WINDOWS if IS_WINDOWS else {}) | (UNDER_WINE if IS_WINE else {})
    return next((reason for reason, parts in lists.items() if any(part in test_id for part in parts)), None)
