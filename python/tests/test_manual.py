import re

import rwgraph


def test_the_first_screen_is_true(source, monkeypatch, capsys):
    (snippet,) = re.findall(r"(?s)```python\n(.*?)```", (source / "README.md").read_text())
    monkeypatch.chdir(source)
    names = {}
    exec(snippet, names)
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^print.*  # (.*)", snippet)
    assert " Mul" in rwgraph.show(rwgraph.optimize("examples/tutorial/model.pbtxt"))
    assert " Mul" not in rwgraph.show(names["model"])
    (unguarded,) = rwgraph.test(re.sub(" if .* ->", " ->", names["rule"]))
    assert unguarded.counterexample


def test_the_python_page_is_true(source, tmp_path, monkeypatch, capsys):
    page = (source / "docs/python.md").read_text()
    program = "".join(re.findall(r"(?s)```python\n(.*?)```", page))
    (tmp_path / "examples").symlink_to(source / "examples")
    monkeypatch.chdir(tmp_path)
    exec(program, {})
    shown = re.findall(r"(?m)^print.*  # (.*)", program)
    printed = capsys.readouterr().out.splitlines()
    assert printed[: len(shown)] == shown
    assert "does not match `Relu`" in printed[-1]
