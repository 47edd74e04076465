"""The options that say which models a command uses, and how they are reached."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from typing import Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.core.errors import UsageError

_ENDPOINT = {
    "model": Annotated[
        str | None, Option("--model", metavar="NAME", help="One endpoint's model, for every seat.")
    ],
    "base_url": Annotated[
        str | None, Option(metavar="URL", help="The endpoint, such as http://localhost:8000/v1.")
    ],
    "rpm": Annotated[float | None, Option(metavar="N", help="Most requests a minute.")],
    "tpm": Annotated[float | None, Option(metavar="N", help="Most tokens a minute.")],
    "concurrency": Annotated[int | None, Option(metavar="N", help="Most calls in flight. By default, 64.")],
}
_CONFIG = {"config": common.Config}
_BATCH = {
    "batch": Annotated[
        bool | None, Option("--batch", help="Use the Batch API: half the price, up to a day a round.")
    ]
}
_RAY = {
    "ray": Annotated[
        str | None, Option(metavar="ADDRESS", help="Run local models on Ray: HOST:PORT, auto or local.")
    ]
}


def _adding(options: dict[str, Any], function: Callable[..., None]) -> Callable[..., None]:
    """A command that ends in `**models` gets `model` and `config` there."""
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [
        inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in options.items()
    ]

    @wraps(function)
    def run(**given: Any) -> None:
        chosen = {name: value for name in options if (value := given.pop(name)) is not None}
        with common.command(log_json=given.get("log_json", False)), _reaching(**chosen) as models:
            function(**given, **(models if len(own) < len(signature.parameters) else {}))

    run.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
    return run


@contextmanager
def _reaching(
    model: str | None = None,
    config: str | None = None,
    ray: str | None = None,
    batch: bool = False,
    **endpoint: Any,
) -> Iterator[dict[str, Any]]:
    from evenhand.compute.cluster import Cluster
    from evenhand.config.schema import Config
    from evenhand.models import Endpoint

    if endpoint and model is None:
        raise UsageError(
            f"--{next(iter(endpoint)).replace('_', '-')} needs --model; with --config, set it in the file."
        )
    loaded = Config() if config is None else Config.load(config)
    if batch and not (model or loaded.endpoints):
        raise UsageError("--batch is for endpoints; give --model, or a --config that has one.")
    for table in loaded.endpoints.values():
        table.batch |= batch
    with ExitStack() as stack:
        if ray is not None:
            stack.enter_context(Cluster(ray, **loaded.ray.model_dump()))
        yield {
            "model": None if model is None else Endpoint(model, batch=batch, **endpoint),
            "config": None if config is None or loaded.model_fields_set == {"ray"} else loaded,
        }


with_models = partial(_adding, _CONFIG | _ENDPOINT)
with_models_at_scale = partial(_adding, _CONFIG | _ENDPOINT | _BATCH | _RAY)
with_cluster = partial(_adding, _CONFIG | _RAY)
