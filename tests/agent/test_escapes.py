"""Backslashes that a model escaped once too seldom, or once too often."""

import pytest

from support.agent import YES, write
from support.scripted import Call


def calls(name, content):
    return Call("edit_file", path=name, old="x", new=content), Call("write_file", path=f"new/{name}", content=content)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tex", "$\frac{1}{2}$"),
        ("a.tex", "\begin{center}"),
        ("a.tex", "$\\left( a \right)$"),
        ("a.tex", "$a \times b$"),
        ("a.tex", "\textbf{Bold}"),
        ("a.tex", "$a \neq b$"),
        ("a.tex", "$\nu$"),
        ("a.tex", "\noindent Words"),
        ("a.tex", "\\[ a = \nu_0 \\]"),
        ("a.tex", "On \today."),
        ("a.md", "So $\theta = 0$."),
        ("a.md", "So $$a \to b$$"),
        ("a.md", "Look in C:\temp."),
        ("a.md", "Look in `C:\new`."),
        ("a.rst", "So :math:`a \times b`."),
        ("a.rst", "So :math:`a \neq b`."),
        ("a.rst", ".. math::\n\n   \theta = 0"),
        ("a.js", "text.split(/[,\t]/);"),
        ("a.js", "text.split(/\\s*\n+/);"),
        ("a.js", "text.replace(/[^\n]+$/g, '');"),
        ("a.ts", "const a = /a\nb/.test(c);"),
        ("a.bat", "cd C:\\Users\tom"),
        ("a.py", 'WORD = r"\bcat"'),
        ("a.py", 'label = r"$\tau$"'),
        ("a.py", 'print("a\nb")'),
        ("a.py", 'line.split("\r\n")'),
        ("a.py", 'folder = r"src\tests"'),
        ("a.js", "lines.join('\n');"),
        ("a.js", "text.split(/\n/);"),
        ("a.c", "int end = '\n';"),
        ("A.java", 'class A { String a = "a\n"; }'),
        ("a.json", '{"a": "b\nc"}'),
        ("a.py", "def f():\\n    return 1\\n"),
        ("a.js", 'f(\\"a\\");'),
    ],
)
async def test_a_badly_escaped_backslash_is_refused_with_the_remedy(name, content, agent, project):
    write(project, {name: "x\n"})
    assert all("JSON" in step.output and not step.ok for step in await agent.tries(*calls(name, content), **YES))
    assert (project / name).read_text() == "x\n" and not (project / "new").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tex", "$\\frac{1}{2} \\times \\nu$ is\nnot\n\tindented & a\t& b"),
        ("a.tex", "\\[\nu = 1\n\\]\n$$\ne = 2\n$$"),
        ("a.tex", "\\begin{gather}\nu_n = 1 \\\\\ne^x = 2 \\\\\n\tu^2 = 3\n\\end{gather}"),
        ("a.md", "It costs $5 or\n$6.\n\n\textra\n\nPlan B:\nwait"),
        ("a.rst", "So :math:`a \\times b` is\nnot :math:`c`.\n\n\tindented\n\n.. math::\n\n   u = 1"),
        ("a.js", "const a = (b /\n  c) / d;\nconst e = /* f\n */ g(/h/);"),
        ("a.tsv", "name\timage\ta\n1\t2\t3"),
        ("Makefile", "all:\n\techo a\ttab"),
        ("a.go", 'package a\n\nfunc f() {\n\times := "a\\tb\\n"\t// why\n}'),
        ("a.py", 'a = "\\n"\n\f\nb = """\n\tone\n"""'),
        ("a.jsx", "const a = <p>Say 'hi, \"you</p>;"),
        ("a.js", "const a = `one\n\ttwo ${b}`.split(/\\n/);"),
        ("a.sh", "cut -d'\t' <<< \"a\nb\"; printf %s\\\\n a"),
        ("a.cpp", 'auto a = R"(one\ntwo)";'),
        ("a.rs", 'const A: &str = "one\ntwo";'),
        ("a.yaml", "A:\nb: it's\\n"),
    ],
)
async def test_tabs_breaks_and_backslashes_that_are_meant_are_written(name, content, agent, project):
    write(project, {name: "x\n"})
    assert [step.output for step in await agent.tries(*calls(name, content), **YES) if not step.ok] == []
    assert (project / name).read_text() == f"{content}\n" and (project / "new" / name).read_text() == content


async def test_what_a_file_holds_already_can_be_repeated(agent, project):
    write(project, {"a.py": 'a = "\f", "b\tc", 1\n'})
    await agent.tries(Call("edit_file", path="a.py", old='"\f", "b\tc", 1', new='"\f", "b\tc", 2'), **YES)
    assert (project / "a.py").read_text() == 'a = "\f", "b\tc", 2\n'
