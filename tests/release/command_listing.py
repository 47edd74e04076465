"""The commands, a line each, with their arguments and flags.

`#1` is the first argument, `--out=` takes a value, `--format=csv` takes that choice, and `!` marks what is
required.
"""

import re

from typer.main import get_command

from evenhand.cli import app


def listing():
    return "".join(f"{line}\n" for line in _lines("evenhand", get_command(app)))


def breaking_changes(old_listing, new_listing):
    old, new = _parse(old_listing), _parse(new_listing)
    found = [f"`{command}` is gone" for command in old if command not in new]
    for command in sorted(old.keys() & new.keys()):
        before, after = old[command], new[command]
        accepted = {word.removesuffix("!") for word in after}
        for word in sorted(word.removesuffix("!") for word in before):
            if word not in accepted and re.sub("=.*", "=", word) not in accepted:
                found.append(f"`{command}` no longer takes {word}")
        found += [f"`{command}` now requires {word[:-1]}" for word in after - before if word.endswith("!")]
    return found


def _parse(listing):
    lines = (line.partition(":") for line in listing.splitlines())
    return {command: set(words.split()) for command, _, words in lines}


def _lines(name, command):
    yield " ".join([f"{name}:", *_words(command)])
    for word, each in sorted(getattr(command, "commands", {}).items()):
        yield from _lines(f"{name} {word}", each)


def _words(command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for each in command.params:
        if each in arguments:
            words = [f"#{arguments.index(each) + 1}"]
        elif each.is_flag:
            words = [*each.opts, *each.secondary_opts]
        else:
            words = [f"{flag}={choice}" for flag in each.opts for choice in _choices(each)]
        yield from (word + "!" * each.required for word in words)


def _choices(option):
    literal = str(option.type_descriptor.annotation).partition("Literal")[2].partition("]")[0]
    return re.findall(r"'([\w-]+)'", literal) or [""]
