"""`tests`, with real cosmic-ray mutants in the real sandbox. PIT is stood in for by a script that writes its XML."""

import json
import sys

import pytest

from pacenote.pipeline.testing.adapter import Score
from pacenote.pipeline.testing.java import read_report
from support.agent import git
from support.programs import require
from support.steps import commit, pacenote

SOURCE = "\ufeffdef is_adult(age: int | None) -> bool | None:\r\n    return age >= 18\r\n"
HEAD = "from age import is_adult\n\n\ndef test_age():\n"
WEAK = f"{HEAD}    assert is_adult(30)\n"
STRONG = f"{HEAD}    assert is_adult(18)\n    assert not is_adult(17)\n    assert not is_adult(3)\n"
# Far quicker to start than pytest.
RUNNER = """import posix, sys
for file in sys.argv[1:] or sorted(f"tests/{name}" for name in posix.listdir("tests")):
    exec(f"{open(file, encoding='latin-1').read()}\\ntest_age()", {})
"""
QUICK = ("--command", "python3 -S run.py")


def code(text):
    return [json.dumps({"code": text})]


@pytest.fixture(autouse=True)
def project_with_a_weak_test(repo):
    require("bwrap")
    commit(repo, {"age.py": SOURCE, "tests/test_age.py": WEAK, "run.py": RUNNER})


def test_compile_errors_then_failures_then_survivors_are_fed_back(repo, model):
    model.says(
        *map(code, ["def test_age(:", f"{HEAD}    assert is_adult(1), 'too young'", WEAK, f"```python\n{STRONG}```"])
    )
    ran = pacenote("tests", "age.py", *QUICK, "--json")
    first, second, third, fourth = (asked.body["messages"][1]["content"] for asked in model.asked)
    assert "Write tests/test_age_2.py" in first and "assert is_adult(30)" in first
    assert "does not compile" in second and "SyntaxError" in second and "It fails" in third and "too young" in third
    assert "too few mutants" in fourth and "line 2: `return age >= 18` became `return age > 18`" in fourth
    scores = [ran.json[key] for key in ("mutants", "killed_before", "killed_after", "attempts")]
    assert (ran.code, scores) == (0, [7, 3, 7, 4]) and "bugs included" in ran.err and "bugs" in ran.json["notices"][0]
    assert "+++ b/tests/test_age_2.py" in ran.json["patch"] and git(repo, "status", "--short", "--ignored") == ""


def test_pytest_is_the_default_even_with_no_tests_yet(repo, model, settings_file, monkeypatch):
    settings_file.write_text(model.chat_settings(more="[pipeline]\nmax_mutants = 2"))
    commit(repo, {"tests/test_age.py": None, "pytest.ini": "[pytest]\naddopts = --disable-plugin-autoload"})
    monkeypatch.setenv("PATH", sys.prefix + "/bin", prepend=":")
    monkeypatch.chdir(repo / "tests")
    model.says(code(STRONG + "    assert is_adult(19)\n"))
    ran = pacenote("tests", "../age.py", "--apply")
    assert ran.code == 0 and "from 0.0% (0 of 2 mutants) to 100.0%" in ran.err and "a sample of 2 among 7" in ran.err
    assert (repo / "tests/test_age.py").read_text().startswith(STRONG)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (WEAK, "did not add 5 points"),
        (f"{HEAD}    is_adult(1)\n", "assert nothing"),
        ("def test_age():\n    assert True\n", "never load age.py"),
        (f"{STRONG}    open('/tmp/once', 'x')\n", "passed once, and then failed"),
        (f"{STRONG}    import sys; assert sys.argv[1:]\n", "not with the other tests"),
        (f"{HEAD}    assert open('age.py').read().endswith('>= 18\\n')\n", "go by its text"),
        (f"{STRONG}    open('run.py', 'a').write('#')\n", "write to run.py"),
        (
            f"{HEAD}    assert open('/tmp/runs', 'ab', 0).write(b'.') and len(open('/tmp/runs').read()) < 4\n",
            "unchanged source too",
        ),
        (f"{STRONG}    key = 'REDACTED_SECRET'\n", "never written"),
    ],
)
def test_tests_that_do_not_earn_their_place_are_rejected_and_a_repeat_ends_it(model, settings_file, text, words):
    mutants = 7 if "/tmp/runs" in text else 3  # which has to outlast three runs
    settings_file.write_text(model.chat_settings(more=f"[pipeline]\nmax_mutants = {mutants}"))
    model.says(code(text))
    ran = pacenote("tests", "age.py", *QUICK)
    assert (ran.code, ran.out, len(model.asked)) == (1, "", 2) and words in ran.err


def test_it_stops_before_asking_where_five_points_cannot_be_gained(repo, model):
    commit(repo, {"tests/test_more.py": STRONG, "names.py": "NAME = 'a'\n"})
    ran = pacenote("tests", "age.py", *QUICK)
    assert (ran.code, ran.out, model.asked) == (0, "", []) and "100.0% (7 of 7 mutants) already" in ran.err
    assert "nothing to mutate" in pacenote("tests", "names.py", *QUICK).err


def test_five_points_exactly_are_enough():
    def score(mutants, surviving):
        return Score(mutants, dict.fromkeys(range(surviving)))

    assert score(60, 7).gains_on(score(60, 10)) and not score(61, 7).gains_on(score(61, 10))
    assert score(20, 1).can_gain and not score(21, 1).can_gain


def test_what_cannot_be_measured_is_refused(repo, model):
    commit(repo, {"a.js": "", ".env.py": "", "tests/test_bad.py": "raise SystemExit('already broken')"})
    reasons = {"a.js": "Python or Java", "none.py": "no file", "tests/test_age.py": "is a test", ".env.py": "excluded"}
    for name, words in (reasons | {"age.py": "already broken", "../x.py": "outside"}).items():
        ran = pacenote("tests", name, *QUICK)
        assert ran.code == 2 and words in ran.err


def test_a_file_in_another_encoding_is_refused_as_the_source_and_passed_over_as_the_example(repo, model):
    commit(repo, {"tests/test_age.py": f"{WEAK}# é\n".encode("latin-1"), "old.py": "n = 'é'\n".encode("latin-1")})
    model.says(code(STRONG))
    assert "old.py is not UTF-8 text" in pacenote("tests", "old.py", *QUICK, "--apply").err
    assert pacenote("tests", "age.py", *QUICK, "--apply").code == 0
    assert git(repo, "status", "--short") == "?? tests/test_age_2.py\n"


def test_a_source_that_no_request_can_hold_is_refused_before_any_mutant_runs(repo, model):
    commit(repo, {"big.py": "n = 1 + 2\n" * 9000})
    ran = pacenote("tests", "big.py", *QUICK)
    assert (ran.code, model.asked) == (1, []) and "at most 24,000" in ran.err and "Running" not in ran.err


def mutation(status, line, name="shop.Age", file="Age.java"):
    return (
        f"<mutation detected='{str(status in ('KILLED', 'TIMED_OUT', 'NON_VIABLE')).lower()}' status='{status}'>"
        f"<sourceFile>{file}</sourceFile><mutatedClass>{name}</mutatedClass><mutatedMethod>isAdult</mutatedMethod>"
        f"<methodDescription>(I)Z</methodDescription><lineNumber>3</lineNumber><mutator>Boundary</mutator>"
        f"<indexes><index>{line}</index></indexes><description>changed &lt; at {line}</description></mutation>"
    )


def test_pits_report_is_read_for_one_file():
    own = [mutation(status, n) for n, status in enumerate(("KILLED", "TIMED_OUT", "NON_VIABLE", "SURVIVED"))]
    others = [
        mutation("NO_COVERAGE", 5, "shop.Age$1"),
        mutation("SURVIVED", 6, "other.Age"),
        mutation("SURVIVED", 7, file="B.java"),
    ]
    mutants = read_report(f"<mutations partial='true'>{''.join(own + others)}</mutations>".encode(), "shop", "Age.java")
    assert list(mutants.values()) == [
        None,
        None,
        (3, "line 3, in isAdult: changed < at 3"),
        (3, "line 3, in isAdult: changed < at 5 (no test reaches it)"),
    ]


def test_java_with_the_real_compiler_and_the_same_mutants(repo, model):
    require("javac")
    before = [mutation("KILLED", 1), mutation("SURVIVED", 2), mutation("NO_COVERAGE", 3), mutation("SURVIVED", 4)]
    after = [mutation("KILLED", n) for n in (1, 2, 8, 9)] + [mutation("SURVIVED", 3)]
    reports = {name: f"<mutations>{''.join(own)}</mutations>" for name, own in (("before", before), ("after", after))}
    source = {"src/main/java/shop/Age.java": "package shop;\n\nclass Age {}\n", "old/mutations.xml": reports["after"]}
    commit(repo, reports | source)
    assert "no pom.xml" in pacenote("tests", "src/main/java/shop/Age.java").err
    model.says(
        code("package shop; class AgeTest { Ages age; }"),
        code("package shop; class AgeTest { { assert new Age() != null; } }"),
    )
    pit = "cp $([ -d src/test ] && echo after || echo before) mutations.xml"
    javac = "[ ! -d src/test ] || javac -J-XX:TieredStopAtLevel=1 -d out src/*/java/shop/*.java"
    ran = pacenote("tests", "src/main/java/shop/Age.java", "--command", javac, "--pit-command", pit)
    assert "does not compile" in model.prompt and "cannot find symbol" in model.prompt
    assert "src/test/java/shop/AgeTest.java passed twice" in ran.err and "25.0% (1 of 4 mutants) to 50.0%" in ran.err


def test_a_command_that_takes_no_path_runs_whole_and_files_of_one_name_get_tests_of_two(repo, model):
    commit(repo, {"tests/test_age.py": None, "tests/__init__.py": "", "a/flag.py": "ON = True\n", "b/flag.py": ""})
    body = "class Flag(unittest.TestCase):\n    def test_on(self):\n        self.assertTrue(flag.ON)"
    model.says(code(f"import unittest\nfrom a import flag\n{body}"))
    ran = pacenote("tests", "a/flag.py", "--command", "python3 -m unittest discover -s tests -t .")
    assert ran.code == 0 and "+++ b/tests/test_a_flag.py" in ran.out
