"""Writes cli.md and api.md from the code: `make docs`. A test fails when they are out of date."""

import inspect
import re
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_origin

from pydantic import BaseModel
from typer.main import get_command

import evenhand
import evenhand.testing
from evenhand.cli import app
from evenhand.core import markdown

HERE = Path(__file__).parent
CLI_HEAD = """# Commands

Exit status: 0 done, 1 an audit found a mismatch, 2 a mistake in the command or its input, 3 stopped or
incomplete. Running a command again resumes it. Results go to stdout or a folder, and logs to stderr."""
API_HEAD = """# Python API

These names are the public API. Where one changes, the changelog has the upgrade step;
anything else may change without notice.
`help(name)` gives the arguments' meanings. Each `async` function has a blocking twin, `NAME_sync`, that also
works in Jupyter."""


def cli_page():
    return "\n\n".join([CLI_HEAD, *_commands("evenhand", get_command(app))]) + "\n"


def _commands(name, command):
    if hasattr(command, "commands"):
        for word, each in command.commands.items():
            yield from _commands(f"{name} {word}", each)
        return
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield f"## `{' '.join([name, *(each.metavar or each.name.upper() for each in arguments)])}`"
    yield " ".join(command.help.split())
    yield markdown.table(["Option", "Default", ""], map(_option, command.params))


def _option(option):
    choices = re.findall(
        r"'(\w+)'", str(option.type_descriptor.annotation).partition("Literal")[2].partition("]")[0]
    )
    value = "|".join(choices) or option.metavar or ""
    flags = "" if option.param_type_name == "argument" else ", ".join([*option.opts, *option.secondary_opts])
    default = (
        "required"
        if option.required
        else ""
        if option.default is None or option.default is False
        else option.default
    )
    return f"{flags} {value}".strip(), default, (option.help or "").replace("`", "")


def api_page():
    parts = [API_HEAD]
    for module in (evenhand, evenhand.testing):
        things = [getattr(module, name) for name in module.__all__ if not name.endswith("_sync")]
        for title, kind in (("Functions", inspect.isfunction), ("Classes", inspect.isclass)):
            if entries := [_entry(thing) for thing in things if kind(thing)]:
                parts += [f"## {title} in `{module.__name__}`", "\n".join(entries)]
    habits = evenhand.testing.habits
    entries = [
        _entry(each) for name, each in inspect.getmembers(habits, inspect.isfunction) if name[0] != "_"
    ]
    parts += [f"## Functions in `{habits.__name__}`", habits.__doc__.strip(), "\n".join(entries)]
    return "\n\n".join(parts) + "\n"


def _entry(thing):
    summary = (thing.__dict__.get("__doc__") if inspect.isclass(thing) else thing.__doc__) or ""
    summary = "" if re.match(r"\w+\(", summary) else " ".join(summary.split("\n\n")[0].split())
    members = [
        _signature(name, getattr(thing, name)) if callable(getattr(thing, name)) else f"`{name}`"
        for name, member in (vars(thing).items() if inspect.isclass(thing) else ())
        if (inspect.isfunction(member) or isinstance(member, property | classmethod))
        and not name.startswith(("_", "model_"))
        and ":meta private:" not in (getattr(thing, name).__doc__ or "")
    ]
    has = f"\n  Has {', '.join(members)}." if members else ""
    return f"- **{_signature(thing.__name__, thing)}** {summary}".rstrip() + has


def _signature(name, thing):
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        names = ["*", *thing.model_fields] if thing.model_fields else []
    elif is_dataclass(thing):
        names = [field.name for field in fields(thing)]
    elif hasattr(thing, "_fields"):
        names = thing._fields
    else:
        function = thing.__init__ if inspect.isclass(thing) else thing
        is_ours = (
            getattr(function, "__module__", "").startswith("evenhand") and thing is not evenhand.Conversation
        )
        names = dict.fromkeys(_parameters(function) if is_ours else ())
    return f"`{'async ' * inspect.iscoroutinefunction(thing)}{name}({', '.join(names)})`"


def _parameters(function):
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            hint = parameter.annotation
            yield from ["*", *get_args(hint)[0].__annotations__] if get_origin(hint) else [f"**{name}"]
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield from ("*", name)
        elif name != "self":
            yield f"*{name}" if parameter.kind is parameter.VAR_POSITIONAL else name


PAGES = {"cli.md": cli_page, "api.md": api_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (HERE / name).write_text(page(), encoding="utf-8")
