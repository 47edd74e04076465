"""The manual's pages, and the code blocks and commands in them."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

from typer.main import get_command

from evenhand.cli import app

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples" / "README.md"])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def shell_commands(script):
    """Each command of a shell block as words, without its program's folder, comment, pipe or redirection."""
    for line in script.replace("\\\n", " ").replace(" && ", "\n").splitlines():
        if words := list(takewhile(lambda word: word not in ("|", ">"), shlex.split(line, comments=True))):
            yield [Path(words[0]).name, *words[1:]]


def commands(page):
    """The arguments of each `evenhand` command on a page."""
    found = shell_commands("".join(blocks(page, "sh")))
    return [arguments for program, *arguments in found if program == "evenhand"]


def parse(arguments):
    """A command's parameters. A mistake in it raises the command line's own error."""
    command, words = get_command(app), list(arguments)
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    return command.make_context("evenhand", words).params
