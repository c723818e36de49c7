import pytest

from pacenote.status import StatusBoard

IGNORED = "Ignoring completion.model."


@pytest.mark.parametrize(
    ("part", "state", "said", "message"),
    [
        ("engine", "off", "No model.", f"No model. {IGNORED}"),
        ("answer", "error", "No answer.", f"No answer. {IGNORED}"),
        ("engine", "ready", "No model.", IGNORED),
        ("work", "thinking", "", IGNORED),
    ],
)
def test_ignored_settings_are_named_in_every_state(part, state, said, message):
    board = StatusBoard(lambda status: None, lambda notice: None)
    board.report("settings", "ready", IGNORED)
    board.report(part, state, said)
    assert (board.status.state, board.status.message) == (state, message)
    board.report("settings", "ready")
    assert board.status.message == said


def test_a_fault_in_the_settings_is_named_once():
    board = StatusBoard(lambda status: None, lambda notice: None)
    board.report("settings", "error", "Not valid TOML.")
    assert board.status.message == "Not valid TOML."


def test_the_label_has_a_downloads_percentage_whatever_the_model_is_called():
    board = StatusBoard(lambda status: None, lambda notice: None)
    board.report("settings", "ready", IGNORED)
    board.report("engine", "downloading", "Downloading a/100%: 7% of 9 MB.", 7)
    assert board.status.as_json()["label"] == "downloading 7%"
