"""`evenhand serve`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.cli.audit import Folder
from evenhand.cli.options import Models, flags, with_options
from evenhand.workflows.options import ChatOptions


@with_options(flags(ChatOptions, "rationales", "shots", "pay_again"), Models)
def serve(
    folder: Folder,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.")] = 0,
    run: Annotated[
        str | None, Option(metavar="ID", help="The run to show first. By default, the latest.")
    ] = None,
    classifier: Annotated[
        Path | None,
        Option(metavar="DIR", help="What `fair train` wrote. Adds a page to correct its reasons."),
    ] = None,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Open a run in the browser, on this computer only."""
    from evenhand.web import Viewer
    from evenhand.workflows.fairness import FairChat

    if classifier is None:
        ChatOptions(**options).refuse_unused(dict.fromkeys(options, "without --classifier"))
    chat = FairChat(classifier, out=folder, **options) if classifier else None
    if dry_run:
        common.say(
            asyncio.run(chat.estimate()) if chat else "Without --classifier, the viewer calls no model."
        )
        return
    with Viewer(folder, port=port, run=run, chat=chat) as viewer, suppress(KeyboardInterrupt):
        common.say(f"Open {viewer.url}\nKeep the token to yourself. Ctrl-C stops the viewer.")
        viewer.wait()
