"""The examples in the README and the manual run, in order, and print what their pages say."""

import re
import runpy
import shlex
from pathlib import Path

import matplotlib
import pytest
from click.testing import CliRunner

from sgga_suite import cli, suite

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", "data/README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
# A block of Python, then perhaps a line that announces its output, and perhaps that output.
EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n(?P<announcement>It prints[^\n]*\n\n)?```text\n(?P<output>.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def without_numbers(text):
    return re.sub(r"\d[\d.,]*", "0", text)


def shell_commands(page):
    blocks = re.findall(r"^```bash\n(.*?)^```", read(page), re.DOTALL | re.MULTILINE)
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


@pytest.mark.parametrize("page", [page for page in PAGES if "```python" in read(page)])
def test_the_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SGGA_WORKERS", "1")  # starting workers would take longer than these small races
    examples = list(EXAMPLE.finditer(read(page)))
    assert examples
    names = {}
    with matplotlib.rc_context():  # `lab.start` sets the style
        for example in examples:
            exec(example["code"], names)
            printed = capsys.readouterr().out
            if "something like" in (example["announcement"] or ""):  # times, and energies that are not proved
                assert without_numbers(printed) == without_numbers(example["output"])
            elif example["output"]:
                assert printed == example["output"]


def test_the_commands_that_run_notebooks_have_real_options_and_names():
    """To run them takes minutes, which .ci/run spends once on all the notebooks."""
    commands = shell_commands("docs/running.md") + shell_commands("README.md")
    assert {command[0] for command in commands} == {"sgga", "./run_all.sh", "papermill"}
    for program, *arguments in commands:
        if program == "sgga":
            name, *options = arguments
            context = cli.main.commands[name].make_context(name, options)
            assert suite.select(context.params.get("names", ()))
        elif program == "papermill":
            assert (ROOT / arguments[0]).is_file()
        else:
            assert all(f"{option})" in read("run_all.sh") for option in arguments)


def test_the_teachers_command_makes_the_files_that_the_page_lists(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (command,) = shell_commands("docs/teaching.md")
    assert CliRunner().invoke(cli.main, command[1:]).exit_code == 0
    for pattern in ["README.md", "sgga-*.whl", "course/", "thesis/", "beyond/", "reference/"]:
        assert f"`{pattern}`" in read("docs/teaching.md")
        assert list(Path("handout").glob(pattern))


def test_in_the_readmes_picture_the_mrf_mends_nearly_every_wrong_pixel():
    script = runpy.run_path(str(ROOT / "docs/what_an_mrf_does.py"))
    truth = script["GREYS"][script["house"]()]
    _, alone, together = (axes.images[0].get_array() for axes in script["draw"]().axes)
    assert (alone != truth).mean() > 0.3
    assert (together != truth).mean() < 0.01
