"""Write the reference page from the commands, the settings and the gait words themselves.

usage: python -m tools.write_reference docs/reference.md
"""

import sys
from pathlib import Path
from typing import Any

import typer.main

from refpipe.cli.footage import CHECK_FLAGS
from refpipe.cli.main import app
from refpipe.core.shipped import read_toml, shipped
from refpipe.settings.model import CycleSettings, Settings, choices
from refpipe.settings.splice import SPLICE_FLAGS

INTRODUCTION = """# Commands and settings

`make docs` writes this page from the program.

Exit status: 0 done, with or without warnings; 1 the job failed; 2 bad usage or settings; 3 warnings under
`--strict`; 130 stopped. Progress and messages go to stderr. `--json` puts one JSON document on
stdout and nothing else, and `--verbose` shows the libraries' logs and tracebacks. `refpipe --version` prints
the version, and `refpipe --install-completion` sets up shell completion.

| Environment variable | Meaning |
|---|---|
| `REFPIPE_CACHE` | Where models and mannequins are kept. Default: your user's cache folder |
| `BLENDER` | The Blender that `refpipe review` opens |
"""
SETTINGS = """## Settings

Each is a flag, and a key in a settings file: `--frame-start 101` or `frame_start = 101`. Later sources win:

1. `configs/defaults.toml`
2. the nearest `refpipe.toml` at or above the clip (for `cycle` and `splice`, the working folder)
3. `CLIP_STEM.toml` beside the clip
4. the brief, for `cycle`; the first take, for `splice`
5. flags. A switch has a `--no-` form, to overrule a file

The case of a settings file's name, of a key and of a choice does not matter. A flag's number may have a
decimal comma, as in `--exaggerate 1,5`; in a row of them, part the numbers with semicolons: `--at "1,5;0;0"`.
A path in a file is read from that file's folder. An unknown key or a bad value is refused, with the
nearest right one.
"""


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join([_row(*header), "|" + "---|" * len(header), *(_row(*row) for row in rows), ""])


def _command(name: str, command: Any) -> str:
    arguments = [(p.metavar or p.name).upper() for p in command.params if p.param_type_name == "argument"]
    rows = [
        [
            f"`{p.opts[0]} {p.metavar or ''}".strip() + "`",
            p.help + (f". Default: {p.default}" if p.default else ""),
        ]
        for p in command.params
        if p.param_type_name == "option" and not p.rich_help_panel and p.name not in ("as_json", "verbose")
    ]
    text = f"## `{' '.join(['refpipe', name, *arguments])}`\n\n{command.help}"
    text += " It takes the [settings](#settings) that are marked for it." * any(
        p.rich_help_panel for p in command.params
    )
    return f"{text}\n" + (f"\n{_table(['Option', 'Meaning'], rows)}" if rows else "")


def _settings() -> list[str]:
    defaults, groups = read_toml(shipped("configs/defaults.toml")), dict[str, list[list[str]]]()
    for name, field in (Settings.model_fields | CycleSettings.model_fields).items():
        model, extra = Settings if name in Settings.model_fields else CycleSettings, field.json_schema_extra
        users = {
            "block, watch": Settings.model_fields,
            "check": CHECK_FLAGS,
            "cycle": CycleSettings.model_fields,
            "splice": SPLICE_FLAGS,
        }
        flag = f"--{name.replace('_', '-')} {extra['metavar'] or '|'.join(choices(model, name))}".strip()
        meaning = field.description + (f". Default: {defaults[name]}" if name in defaults else "")
        groups.setdefault(extra["group"], []).append(
            [f"`{flag}`", meaning, ", ".join(u for u in users if name in users[u])]
        )
    return [f"### {group}\n\n{_table(['Setting', 'Meaning', 'For'], rows)}" for group, rows in groups.items()]


def page() -> str:
    commands = [_command(*pair) for pair in typer.main.get_command(app).commands.items()]
    words = [
        [name, ", ".join(table.get("also", []))]
        for name, table in read_toml(shipped("configs/gaits.toml")).items()
    ]
    return "\n".join(
        [
            INTRODUCTION,
            *commands,
            SETTINGS,
            *_settings(),
            f"## Words of a brief\n\n{_table(['Word', 'Also'], words)}",
        ]
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), "utf-8")
