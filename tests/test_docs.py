"""The examples in the manual run, and what it lists exists."""

import inspect
import os
import re
from importlib import import_module
from pathlib import Path

import pytest

import evallab as ev
from evallab.cli import VERBS
from notebooks import LESSONS, ROOT, STUDIES

PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs").glob("*.md"),
    *(ROOT / "data").glob("*/README.md"),
]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def signature(function):
    """As the reference writes it."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return ", ".join(
        stars.get(p.kind, "") + p.name + ("" if p.default is p.empty else "=")
        for p in inspect.signature(function).parameters.values()
    )


def functions_in(module):
    """Those that are for users. The others serve the rest of the package."""
    return [
        name
        for name, value in vars(module).items()
        if inspect.isfunction(value) and value.__module__ == module.__name__
        if not name.startswith("_") and name not in ("sought_words", "score_interval")
    ]


def blocks_in(page):
    return re.findall(r"```python\n(.*?)```", text(page), re.DOTALL)


# tests/frameworks runs that page, since it needs large libraries.
RUNNABLE = [page for page in PAGES if blocks_in(page) and page.stem != "frameworks"]
FILE_SHOWN = re.compile(r"This is `(\S+)`:\n\n```\w+\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_examples_run_and_print_what_they_say(page, serve, monkeypatch, capsys):
    if page.stem == "studies" and not os.environ.get("EVALLAB_PUBLIC_DATA"):
        pytest.skip("EVALLAB_PUBLIC_DATA is not set")
    monkeypatch.setenv("OLLAMA_BASE_URL", serve(lambda request: "Yes").url)
    for name, content in FILE_SHOWN.findall(text(page)):
        Path(name).write_text(content, encoding="utf-8")
    code = "\n".join(blocks_in(page))
    exec(code, {})
    printed = iter(capsys.readouterr().out.splitlines())
    for promised in re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE):
        assert promised in printed


def test_the_pytest_example_passes():
    exec(blocks_in("docs/ci.md")[0], names := {})
    names["test_the_app_meets_its_bars"](names["run"].__wrapped__())
    names["test_one_answer"]()


def test_the_names_to_import_from_modules_exist():
    rows = re.findall(r"^\| `(evallab\.\S+)` \|(.*)", text("docs/api.md"), re.MULTILINE)
    assert rows
    for module, names in rows:
        assert set(re.findall(r"`(\w+)`", names)) <= set(dir(import_module(module)))


def test_the_reference_lists_every_public_name_and_verb():
    listed = set(re.findall(r"`(\w+)", text("docs/api.md")))
    assert {*ev.__all__, *VERBS} <= listed


def test_the_signatures_in_the_reference_are_the_real_ones():
    rows = dict(
        re.findall(r"^\| `(\w+)\((.*?)\)` \|", text("docs/api.md"), re.MULTILINE)
    )
    assert len(rows) > 25
    assert rows == {name: signature(getattr(ev, name)) for name in rows}


@pytest.mark.parametrize("name", sorted(set(ev.__all__) - {"EvalError"}))
def test_every_public_name_is_listed_and_explains_its_arguments(name):
    found, reference = {name: getattr(ev, name)}, text("docs/api.md")
    if inspect.ismodule(module := found[name]):
        found = {each: getattr(module, each) for each in functions_in(module)}
        row = re.search(rf"^\| `{name}` \|(.*)", reference, re.MULTILINE)[1]
        assert set(re.findall(r"`(\w+)`", row)) == set(found)
    for each, function in found.items():
        arguments, _, example = function.__doc__.partition("Example:")
        parameters = set(inspect.signature(function).parameters)
        assert example and parameters <= set(re.findall(r"\w+", arguments)), each


def test_the_map_names_real_files():
    for name in re.findall(r"`([\w/]+(?:/|\.py))`", text("docs/source.md")):
        assert (ROOT / name).exists() or (ROOT / "helpers/evallab" / name).exists(), (
            name
        )


def test_the_cheat_sheet_has_the_right_intervals():
    for n in (10, 30, 100, 300):
        most, none = ev.stats.wilson(n * 4 // 5, n), ev.stats.wilson(0, n)
        assert f"| {n} | {most.low:.2f} to {most.high:.2f} | {none.high:.0%} |" in text(
            "docs/cheat-sheet.md"
        )


def test_the_readme_links_to_every_notebook_and_page():
    for path in [
        *LESSONS,
        *STUDIES,
        *(ROOT / "labs").glob("*.ipynb"),
        *(ROOT / "docs").glob("*.md"),
    ]:
        assert f"({path.relative_to(ROOT).as_posix()})" in text("README.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_reach_their_files_and_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        assert (target := page.parent / file if file else page).exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], anchor
