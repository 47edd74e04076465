"""`evenhand init` and `evenhand check`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.options import Models, with_options

_USUAL = Path("evenhand.toml")


def init(
    provider: Annotated[
        Literal["openai", "ollama", "vllm", "local"], Argument(help="Where the models run.")
    ] = "openai",
    out: Annotated[Path, Option(metavar="FILE")] = _USUAL,
) -> None:
    """Write a commented config to start from."""
    with common.command():
        from evenhand.workflows.checking import write_config

        write_config(provider, out)
    common.say(f"Wrote {out}. Edit it, then try it with: evenhand check --config {out}")


@with_options(Models)
def check(dry_run: common.DryRun = False, **models: Any) -> None:
    """Try each model once, and say what is wrong. By default, those of evenhand.toml."""
    from evenhand.workflows.checking import check_sync, estimate_check

    config = models["config"] or (_USUAL if _USUAL.exists() and not models["model"] else None)
    if dry_run:
        common.end_with(estimate_check(config, models["model"]))
    found = check_sync(config, model=models["model"])
    common.say("\n".join(map(str, found)))
    raise typer.Exit(0 if all(each.ok for each in found) else common.MISTAKE)
