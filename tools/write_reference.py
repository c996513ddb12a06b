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

Exit status: 0 done, with or without warnings; 1 failed; 2 bad usage or settings; 3 warnings under `--strict`;
130 stopped.
Messages go to stderr. `--json` puts one JSON document on stdout, and `--verbose` shows logs and tracebacks.
`refpipe --version` prints the version, and `refpipe --install-completion` sets up shell completion.
`REFPIPE_CACHE` moves the cache of models and mannequins, and `BLENDER` names the Blender to use.

## Commands
"""
SETTINGS = """## Settings

Each is a flag, and a key in a settings file: `--frame-start 101` or `frame_start = 101`. Later sources win:

1. `configs/defaults.toml`
2. the nearest `refpipe.toml` at or above the clip (for `cycle` and `splice`, the working folder)
3. `CLIP_STEM.toml` beside the clip
4. the brief, for `cycle`; the first take, for `splice`
5. flags. A switch has a `--no-` form, to overrule a file

Case does not matter. A number may have a decimal comma; in a row of such, use semicolons: `--at "1,5;0;0"`.
A path in a file starts at that file's folder. `watch` takes what `block` does.
"""
FIELDS = Settings.model_fields | CycleSettings.model_fields


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _command(name: str, command: Any) -> str:
    arguments = [(p.metavar or p.name).upper() for p in command.params if p.param_type_name == "argument"]
    return f"**`{' '.join(['refpipe', name, *arguments])}`** {command.help}\n"


def _options(command: Any, said: set[str]) -> str:
    """List a command's own options. One that an earlier command has explained is only named."""
    own = [
        p for p in command.params if p.param_type_name == "option" and p.name not in ("as_json", "verbose")
    ]
    is_setting = any(p.rich_help_panel for p in own)
    own = [p for p in own if not (is_setting and p.name in FIELDS)]
    new, again = ([p for p in own if (p.help in said) == is_said] for is_said in (False, True))
    said |= {p.help for p in new}
    lines = [
        f"- `{f'{p.opts[0]} {p.metavar or ""}'.strip()}` {p.help}"
        + f". Default: {p.default}" * bool(p.default)
        for p in new
    ]
    lines += [f"- {', '.join(f'`{p.opts[0]}`' for p in again)}, as above"] * bool(again)
    return "\n" + "".join(f"{line}\n" for line in lines) if lines else ""


def _setting(name: str, defaults: dict[str, Any]) -> str:
    field, model = FIELDS[name], Settings if name in Settings.model_fields else CycleSettings
    flag = f"{_flag(name)} {field.json_schema_extra['metavar'] or '|'.join(choices(model, name))}".strip()
    return f"- `{flag}` {field.description}" + (f". Default: {defaults[name]}" if name in defaults else "")


def _settings() -> list[str]:
    defaults, groups = read_toml(shipped("configs/defaults.toml")), dict[str, list[str]]()
    for name, field in FIELDS.items():
        groups.setdefault(field.json_schema_extra["group"], []).append(name)

    def users(name: str) -> str:
        models = {"`block`": Settings, "`cycle`": CycleSettings}
        return " and ".join(command for command, model in models.items() if name in model.model_fields)

    sections = [
        f"`{command}` takes {', '.join(f'`{_flag(name)}`' for name in names)}.\n"
        for command, names in (("check", CHECK_FLAGS), ("splice", SPLICE_FLAGS))
    ]
    for group, names in groups.items():
        sections.append(f"### {group}\n")
        for whose in dict.fromkeys(map(users, names)):
            lines = "".join(f"{_setting(name, defaults)}\n" for name in names if users(name) == whose)
            sections.append(f"For {whose}:\n\n{lines}")
    return sections


def page() -> str:
    said, commands = set[str](), typer.main.get_command(app).commands
    sections = [_command(name, one) + _options(one, said) for name, one in commands.items() if not one.hidden]
    words = ", ".join(read_toml(shipped("configs/gaits.toml")))
    brief = f"## Words of a brief\n\n{words}. `configs/gaits.toml` has what each does, and its synonyms.\n"
    return "\n".join([INTRODUCTION, *sections, SETTINGS, *_settings(), brief])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), "utf-8")
