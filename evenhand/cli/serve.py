"""`evenhand serve`."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.cli.audit import Folder
from evenhand.cli.fair import Rationales, Shots
from evenhand.cli.options import Models, with_options


@with_options(Models)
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
    rationales: Rationales = "lstm",
    shots: Shots = 20,
    dry_run: common.DryRun = False,
    **models: Any,
) -> None:
    """Open a run in the browser, on this computer only."""
    from evenhand.web import Viewer
    from evenhand.workflows.fairness import FairChat

    chat = (
        FairChat(classifier, out=folder, rationales=rationales, shots=shots, **models) if classifier else None
    )
    if dry_run:
        common.say(
            asyncio.run(chat.estimate()) if chat else "Without --classifier, the viewer calls no model."
        )
        return
    with Viewer(folder, port=port, run=run, chat=chat) as viewer, suppress(KeyboardInterrupt):
        common.say(f"Open {viewer.url}\nKeep the token to yourself. Ctrl-C stops the viewer.")
        viewer.wait()
