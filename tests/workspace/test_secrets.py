import random
import re
import tomllib
from pathlib import Path

import pytest

from pacenote.errors import ActionError
from pacenote.workspace import text
from pacenote.workspace.secrets import ANY_MASK, MASK, Origin, mask

GROUPS = tomllib.loads(Path(__file__).with_name("secret_cases.toml").read_text("utf-8"))
CASES = {name: marked for group in GROUPS.values() for name, marked in group.items()}
SECRET = re.compile("«([^»]*)»")


def plain(name):
    return SECRET.sub(r"\1", CASES[name])


def edited(name, content, old, new):
    seen = text.visible(content.encode(), name)
    assert old in seen
    return text.rewritten(content.encode(), seen.replace(old, new), name).decode()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", CASES)
def test_what_is_marked_is_masked_and_nothing_else(name, ending):
    expected = SECRET.sub(MASK, CASES[name]).replace("\n", ending)
    assert mask(plain(name).replace("\n", ending), Origin(name)) == expected
    assert mask(expected, Origin(name)) == expected


@pytest.mark.parametrize(("name", "before"), [("a.yml", ""), ("output.txt", "first file\n")])
def test_a_byte_order_mark_does_not_hide_the_first_key(name, before):
    assert mask(f"{before}\ufeffpassword: plumtree", Origin(name)) == f"{before}\ufeffpassword: {MASK}"


@pytest.mark.parametrize("name", GROUPS["settings"])
def test_part_of_a_file_is_masked_as_the_whole_is(name, monkeypatch):
    monkeypatch.setattr(text, "MARGIN_ROWS", 2)
    lines, expected = plain(name).split("\n"), SECRET.sub(MASK, CASES[name]).split("\n")
    for row, line in enumerate(expected):
        (seen,) = text.masked_rows(lines, range(row, row + 1), Origin(name))
        assert ANY_MASK.sub(MASK, seen) == line


@pytest.mark.parametrize("name", CASES)
def test_any_edit_beside_the_masks_keeps_every_secret_in_its_place(name):
    chance, lines = random.Random(name), plain(name).split("\n")
    seen = text.masked(lines, Origin(name))
    for _ in range(20):
        rows = set(chance.sample(range(len(lines)), (len(lines) + 1) // 2))
        written, expected = (
            [f"~ {line} ~" if row in rows else line for row, line in enumerate(each)] for each in (seen, lines)
        )
        assert text.applied("\n".join(lines).encode(), text.vetted(lines, seen, written), name).decode() == "\n".join(
            expected
        )


def test_masking_any_text_keeps_its_lines():
    chance, pieces = random.Random(1), re.findall(r"\w+|\W", "".join(map(plain, CASES)))
    for _ in range(300):
        start, name = chance.randrange(len(pieces)), chance.choice(list(CASES))
        content = "".join(piece for piece in pieces[start : start + 200] if chance.random() < 0.9)
        assert mask(content, Origin(name)).count("\n") == content.count("\n")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("wait=5", "wait=9", 'a(password="plum1", wait=9)\nb(password="quince2")\n'),
        ("a(password", "a(passwd", 'a(passwd="plum1", wait=5)\nb(password="quince2")\n'),
        (f'a(password="{MASK}", wait=5)', f'a(\n  wait=5,\n  password="{MASK}",\n)',
         'a(\n  wait=5,\n  password="plum1",\n)\nb(password="quince2")\n'),
        (f'a(password="{MASK}", wait=5)\n', "", 'b(password="quince2")\n'),
        (f'"{MASK}"', "env.PASSWORD", 'a(password=env.PASSWORD, wait=5)\nb(password="quince2")\n'),
    ],
)  # fmt: skip
def test_a_line_with_a_secret_can_be_edited(old, new, expected):
    assert edited("a.py", 'a(password="plum1", wait=5)\nb(password="quince2")\n', old, new) == expected


@pytest.mark.parametrize(
    ("name", "content", "old", "new", "refusal"),
    [
        ("a.py", 'password = "plum1"', "password", "colour", "no longer be masked"),
        ("a.py", 'password = "plum1"', "password", f'password = "{MASK}"\npassword', "never written"),
        ("a.py", 'password = "plum1"', MASK, f"{MASK}_2 {MASK}", "never written"),
        ("a.yaml", "kind: Secret\ndata:\n  a: cGx1bQ==", "Secret", "ConfigMap", "no longer be masked"),
        ("a.yaml", "password: plum tree", f"password: {MASK}", f"a: b --password {MASK}", "no longer be masked"),
    ],
)
def test_an_edit_can_neither_copy_a_secret_nor_lay_it_bare(name, content, old, new, refusal):
    with pytest.raises(ActionError, match=refusal):
        edited(name, content, old, new)


@pytest.mark.parametrize("name", ["application.yml", "cluster.yaml", "settings.xml", "app.properties"])
async def test_no_secret_in_settings_is_sent_wherever_the_cursor_is(name, model, typist):
    marked = SECRET.sub(lambda secret: "zzyzx" + "\\" * secret[1].endswith("\\"), CASES[name])
    for at in range(0, len(marked), 53):
        await typist.open(name, f"{marked[:at]}‸{marked[at:]}").ask(invoked=True)
        assert not re.search("zz|zy|zx", model.prompt), at


async def test_a_kubernetes_secret_is_masked_far_from_its_kind(model, typist):
    entries = "".join(f"  name{n}: zzyzx\n" for n in range(400))
    await typist.open("a.yaml", f"data:\n{entries}  ‸\n{entries}kind: Secret\n").ask()
    await typist.type("last: zzyzx").ask()
    assert all("name399" in asked.body["prompt"] and "zzy" not in asked.body["prompt"] for asked in model.asked)
    assert model.prompt.endswith(f"last: {MASK}")
