"""`evenhand augment`."""

from typing import Any

from evenhand.cli import common
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, with_options
from evenhand.workflows.options import AugmentOptions


@with_options(flags(AugmentOptions), Reading, Logs, ModelsAtScale)
def augment(file: common.CorpusFile, dry_run: common.DryRun = False, **options: Any) -> None:
    """Add variants of each text that differ only in who is mentioned."""
    from evenhand.workflows.augmentation.api import Augment, augment_sync

    if dry_run:
        common.end_with(Augment(file, AugmentOptions(**options)).checked().estimate())
    augmentation = augment_sync(file, **options)
    common.say(augmentation)
    common.finish(augmentation.complete)
