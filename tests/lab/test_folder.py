"""An experiment's files on a full disk, and after a kill."""

import pytest

from pacenote.errors import PacenoteError
from pacenote.lab import bundle, runs
from pacenote.lab.folder import ERRORS, RUNS, ResultsFolder
from pacenote.lab.runs import RunResult
from pacenote.workspace.disk import Stored
from support.file_limit import no_file_beyond

FIRST, SECOND, THIRD = (RunResult(scenario="s", arm="a", repetition=n, outcome="error") for n in range(3))


def test_a_run_that_does_not_fit_leaves_no_half_line_before_the_next(tmp_path):
    folder = ResultsFolder(tmp_path)
    folder.append(FIRST)
    with no_file_beyond((tmp_path / RUNS).stat().st_size + 20), pytest.raises(PacenoteError, match="Cannot write to"):
        folder.append(SECOND)
    folder.append(THIRD)
    assert folder.resume(retry_errors=False) == [FIRST, THIRD]


def test_half_a_line_in_either_file_is_taken_off(tmp_path):
    folder = ResultsFolder(tmp_path)
    for name in (RUNS, ERRORS):
        (tmp_path / name).write_text(f'{FIRST.model_dump_json()}\r\n{{"scen')
    assert folder.resume(retry_errors=True) == []
    assert runs.read(tmp_path / ERRORS)[0] == [FIRST, FIRST]


def test_a_scenario_that_does_not_fit_is_named(tmp_path):
    with no_file_beyond(5), pytest.raises(PacenoteError, match=r"Cannot write .*big: File too large"):
        bundle.unpack({"big": Stored(b"0123456789")}, tmp_path)
