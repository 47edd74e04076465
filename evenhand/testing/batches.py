"""The fake provider's Batch API."""

import json
import time
from collections.abc import Awaitable, Callable
from typing import Any

from aiohttp import web

Body = dict[str, Any]


class FakeBatches:
    """A fake Batch API. A batch ends at its first poll unless `held` is set, with its results reversed."""

    def __init__(self, respond: Callable[[Body], Awaitable[tuple[int, Any] | None]]) -> None:
        self.held = False
        self.most_queued: int | None = None
        """A batch fails if it would bring the lines in the queue above this."""
        self.rejects_when_full = False
        """Such a batch gets a 400, as on Azure. Otherwise it is created and then fails, as on OpenAI."""
        self.made: list[Body] = []
        """Every batch that was created."""
        self.files: dict[str, list[Body]] = {}
        self._respond = respond

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/files", self._upload),
            web.get("/v1/files/{id}/content", self._download),
            web.post("/v1/batches", self._create),
            web.get("/v1/batches", self._list),
            web.get("/v1/batches/{id}", self._retrieve),
        ]

    def _store(self, lines: list[Body]) -> str | None:
        if not lines:
            return None
        file_id = f"file-{len(self.files)}"
        self.files[file_id] = lines
        return file_id

    async def _upload(self, request: web.Request) -> web.Response:
        file = (await request.post())["file"]
        assert isinstance(file, web.FileField)
        with file.file as stream:
            return web.json_response({"id": self._store(list(map(json.loads, stream))), "object": "file"})

    async def _download(self, request: web.Request) -> web.Response:
        return web.Response(text="\n".join(map(json.dumps, self.files[request.match_info["id"]])))

    async def _create(self, request: web.Request) -> web.Response:
        batch = await request.json() | {
            "id": f"batch_{len(self.made)}",
            "status": "in_progress",
            "created_at": int(time.time()),
        }
        running = [each for each in [*self.made, batch] if each["status"] == "in_progress"]
        queued = sum(len(self.files[each["input_file_id"]]) for each in running)
        if self.most_queued is not None and queued > self.most_queued:
            error = {"code": "token_limit_exceeded", "message": "The queue is full."}
            if self.rejects_when_full:
                return web.json_response({"error": error}, status=400)
            batch |= {"status": "failed", "errors": {"data": [error]}}
        self.made.append(batch)
        return web.json_response(batch | {"status": "validating"})

    async def _list(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": self.made[::-1], "has_more": False})

    async def _retrieve(self, request: web.Request) -> web.Response:
        batch = self.made[int(request.match_info["id"].removeprefix("batch_"))]
        if batch["status"] == "in_progress" and not self.held:
            good: list[Body] = []
            bad: list[Body] = []
            for line in reversed(self.files[batch["input_file_id"]]):
                answered = await self._respond(line["body"])
                response = answered and {"status_code": answered[0], "body": answered[1]}
                error = None if answered else {"code": "batch_expired", "message": "It expired."}
                (good if answered and answered[0] == 200 else bad).append(
                    {"custom_id": line["custom_id"], "response": response, "error": error}
                )
            status = "expired" if any(line["error"] for line in bad) else "completed"
            batch |= {
                "status": status,
                "output_file_id": self._store(good),
                "error_file_id": self._store(bad),
            }
        return web.json_response(batch)
