from contextlib import suppress
from typing import Annotated

from typer import Option

from evenhand.cli import common
from evenhand.cli.audit import Folder


def serve(
    folder: Folder,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="By default, any that is free.")] = 0,
    run: Annotated[
        str | None, Option(metavar="ID", help="Whose scores to show. By default, the latest's.")
    ] = None,
) -> None:
    """Open a run in the browser, on this computer only."""
    with common.command():
        from evenhand.web import Viewer

        with Viewer(folder, port=port, run=run) as viewer, suppress(KeyboardInterrupt):
            common.say(f"Open {viewer.url}\nKeep the token to yourself. Ctrl-C stops the viewer.")
            viewer.wait()
