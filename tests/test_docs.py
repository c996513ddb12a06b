"""The manual cannot drift from the program."""

import re

from typer.testing import CliRunner

from benchmarks.common import ROOT
from refpipe.cli.main import app
from tests.support import stored
from tools.write_reference import page

PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def test_the_reference_is_current():
    assert PAGES[ROOT / "docs/reference.md"] == page(), "run `make docs`"


def test_the_format_page_names_every_field_and_file(sample, walk):
    fields = set()
    for data in (stored(sample), stored(walk)):
        fields |= {
            *data,
            *data["keys"][0],
            *data["holds"][0],
            *data["measurements"],
            *data["timeline"],
            *data["stage"],
        }
    files = {path.name for folder in (sample, walk) for path in folder.rglob("*.*")}
    assert not [name for name in fields | files if name not in PAGES[ROOT / "docs/output.md"]]


def test_every_warning_and_note_is_explained():
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("refpipe/**/*.py"))
    codes = set(re.findall(r'(?:Caution|Check)\(\s*"([a-z-]+)"', source))
    assert len(codes) > 25 and not [code for code in codes if f"`{code}`" not in "".join(PAGES.values())]


def test_links_lead_somewhere_and_flags_exist():
    known = set(re.findall(r"--[a-z-]+", page())) | {"--python", "--no-load-shown", "--constraints"}
    benchmarks = "".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/*.py"))
    known |= set(re.findall(r'add_argument\("(--[a-z-]+)"', benchmarks))
    for path, text in PAGES.items():
        assert not [
            link for link in re.findall(r"\]\(([^)#:]+)[)#]", text) if not (path.parent / link).exists()
        ]
        assert not set(re.findall(r"--[a-z][a-z-]+", text)) - known, path


def test_a_link_to_a_section_finds_its_heading():
    def sections(text):
        return {
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
            for title in re.findall(r"(?m)^#+ (.*)", text)
        }

    pages = PAGES | {ROOT / "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text("utf-8")}
    for path, text in pages.items():
        links = re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", text)
        lost = [
            link
            for link in links
            if link[1] not in sections(pages[(path.parent / (link[0] or path.name)).resolve()])
        ]
        assert not lost, path


def test_the_help_of_block_leads_with_ten_flags():
    shown = CliRunner().invoke(app, ["block", "--help"], env={"COLUMNS": "200"}).output
    first_panel = re.findall(r"(?m)^\W +(--[a-z-]+)", shown[: shown.index("Result")])
    assert first_panel[:3] == ["--rig", "--out", "--fps"] and len(set(first_panel) - {"--help"}) == 10
