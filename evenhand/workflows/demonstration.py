"""`evenhand demo`: the pipeline on a packaged sample, which a model wrote."""

import os
from importlib import resources

from evenhand.workflows.annotation import Annotation, annotate
from evenhand.workflows.blocking import blocking


async def demo(*, out: str | os.PathLike[str] | None = None) -> Annotation:
    """Score the sample for political bias with local readers."""
    with resources.as_file(resources.files("evenhand") / "data" / "demo.csv") as sample:
        return await annotate(sample, "political", out=out)


demo_sync = blocking(demo)
