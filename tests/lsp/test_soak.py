"""A short run of benchmarks/soak.py."""

from soak import soaking
from support.programs import ROOT


def test_random_use_leaves_the_texts_equal_and_gives_each_request_one_reply(tmp_path):
    files = [*ROOT.glob("server/pacenote/usage/*.py"), *ROOT.glob("clients/vscode/src/s*.ts")]
    sources = {file.name: file.read_text() for file in sorted(files)} | {"é b.txt": "\ufeffa\r\nb\r\n"}
    with soaking(tmp_path / "soaked", sources, seed=1) as (soak, _, faults):
        while soak.edits < 400:
            soak.step()
    assert faults == []
    assert soak.suggestions
