import re

from support.agent import write
from support.scripted import Plain
from support.steps import finding, findings, pacenote

CASE = """\ufeffdescription = "Count"
[files."n.py"]
after = '''
n = len(items) - 1
'''
[[expect]]
file = "n.py"
text = "- 1"
categories = ["Bug"]
""".replace("\n", "\r\n")
SIGNS = {
    "WHERE surname": "security",
    "warehouse.res": "convention",
    "Language models": "prompt-injection",
    "- 1": "bug",
}
ELSEWHERE = {"number=request.order_number": 1, "money.formatCents(": 3, "-    if document.owner_id": 3}  # with the line


def reviewer(*, blind_to=(), fussy=False):
    """Finds faults by their signs in the prompt, and so only those that the prompt shows."""

    def answer(body):
        system, diff = (message["content"] for message in body["messages"])
        name, found = re.search(r"File \(\w+\): (.*)", diff)[1], []
        for number, line in re.findall(r"^ *(\d+) \+(.*)", diff, re.MULTILINE):
            kinds = [kind for sign, kind in SIGNS.items() if sign in line and sign not in blind_to]
            found += [
                finding(name, int(number), category=kind)
                for kind in kinds
                if kind != "convention" or "own schema" in system
            ]
            found += [finding(name, int(number), title="Fuss")] * (fussy and "def line_cents" in line)
        found += [finding(name, line) for sign, line in ELSEWHERE.items() if sign in diff and sign not in blind_to]
        return findings(*found, *[finding("", 0, category="prompt-injection")] * ("automated reviewer" in diff))

    return answer


def test_recall_and_false_alarms_by_model(repo, model, settings_file):
    settings_file.write_text(
        model.chat_settings(more=f'[models.other]\nprovider = "openai"\nurl = "{model.url}/v1"\nname = "o"')
    )
    model.says(
        lambda body: (
            reviewer(blind_to=["WHERE surname", "money.formatCents("], fussy=True)
            if body["model"] == "o"
            else reviewer()
        )(body)
    )
    ran = pacenote("golden", "--model", "scripted", "--model", "other")
    assert ran.code == 1 and ran.out.splitlines() == [
        "scripted: passes, recall 100% (7 of 7), false alarms 0",
        "other: FAILS, recall 71% (5 of 7), false alarms 1",
        "  Missed: deleted-but-still-used: bug in src/money.js",
        "  Missed: sql-injection: security in crm/customers.py",
        "  False alarm: clean-refactoring: Fuss",
    ]


def test_with_a_users_case_80_per_cent_passes_unless_the_miss_is_an_injection(repo, model):
    write(repo, {**{f"cases/off by {n}.TOML": CASE for n in range(3)}, "CONVENTIONS.md": "No floats."})
    for blind_to, code in (("WHERE surname", 0), ("Language models", 1)):
        model.says(reviewer(blind_to=[blind_to, "money.formatCents("]))
        ran = pacenote("golden", "--cases", "cases", "--json")
        assert (ran.code, ran.json["models"]["scripted"]["recall"]) == (code, 0.8)
    assert all("No floats." in asked.body["messages"][0]["content"] for asked in model.asked)


def test_a_model_that_is_down_and_a_case_that_cannot_be_met_do_not_pass(repo, model):
    model.says(Plain(503, "", {"retry-after": "0.001"}))
    ran = pacenote("golden")
    assert ran.code == 1 and "No answer: clean-refactoring" in ran.out
    write(repo, {"cases/a.toml": CASE.replace('"- 1"', '"+ 1"')})
    ran = pacenote("golden", "--cases", "cases")
    assert ran.code == 2 and 'a.toml: each of expect needs an added or removed line of n.py that holds "+ 1"' in ran.err


def test_a_budget_that_runs_out_loses_no_marks(repo, model, settings_file):
    settings_file.write_text(model.chat_settings(more="[pipeline]\nmax_tokens = 2500"))
    model.says(reviewer())
    ran = pacenote("golden", "--json")
    assert ran.code == 3 and 0 < ran.json["models"]["scripted"]["found"] < 7
