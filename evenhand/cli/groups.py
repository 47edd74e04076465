"""The class of every group of commands."""

from typing import Any

from typer.core import TyperGroup, TyperOption


class CommandGroup(TyperGroup):
    """Refuses an option that takes one value and is given twice, where Typer would keep only the last."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            context = command.context_class(command, info_name=name, parent=ctx)
            _, _, given = command.make_parser(context).parse_args(list(rest))
            for option in given:
                takes_one_value = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
                if takes_one_value and given.count(option) > 1:
                    context.fail(
                        f"{option.opts[0]} is given more than once, and takes one value; "
                        "give it once, and run the command again for each other value."
                    )
        return name, command, rest
