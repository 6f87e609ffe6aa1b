"""Inspect's batches: make a batcher usable after its eval has ended, and collect what an earlier process sent."""

import functools
import json
from collections import defaultdict
from pathlib import Path
from typing import Any, ClassVar

import anyio
from inspect_ai.model import Model

from .._hashing import digest


def is_batching(model: Model) -> bool:
    """Whether its calls really go in batches. Most providers ignore `--batch`."""
    return any(value for name, value in vars(model.api).items() if name.endswith("batcher"))


class SentBatches:
    """The requests that are with a provider and have not been collected, in a file that outlives the process.

    A line with a batch says that a request was sent, and one without that its result was handed on.
    """

    current: ClassVar["SentBatches | None"] = None

    def __init__(self, file: Path) -> None:
        self._file = file
        self._waiting: dict[str, dict[str, str]] = {}  # by the request's id
        for line in file.read_text().split("\n")[:-1] if file.exists() else ():
            entry = json.loads(line)
            self._waiting.pop(entry["id"], None)
            self._waiting |= {entry["id"]: entry} if "batch" in entry else {}
        self._by_content = defaultdict(list)
        for entry in self._waiting.values():
            self._by_content[entry["content"]].append(entry)
        self._results: dict[str, dict[str, Any]] = {}
        self._polling: dict[str, anyio.Lock] = defaultdict(anyio.Lock)

    def __len__(self) -> int:
        return len(self._waiting)

    def record(self, *entries: dict[str, str]) -> None:
        with self._file.open("a") as file:
            file.write("".join(json.dumps(entry) + "\n" for entry in entries))

    async def collect(self, batcher: Any, request: dict[str, Any]) -> Any:
        """The result of the same request in an earlier batch. None if there is none, or it failed."""
        if not (earlier := self._by_content.get(_content_of(request))):
            return None
        entry = earlier.pop()
        async with self._polling[entry["batch"]]:
            if entry["batch"] not in self._results:
                self._results[entry["batch"]] = await _results_of(batcher, entry["batch"])
        self.record({"id": entry["id"]})
        result = self._results[entry["batch"]].pop(entry["id"], None)
        return None if isinstance(result, Exception) else result


def _content_of(request: dict[str, Any]) -> str:
    """A hash of what is asked. The headers hold an id that is new each time."""
    return digest({name: value for name, value in request.items() if name != "extra_headers"})


async def _results_of(batcher: Any, name: str) -> dict[str, Any]:
    """Wait for a batch. One that the provider has rejected or forgotten has no results; any other error is raised."""
    from inspect_ai.model._providers.util.batch import Batch

    batch: Any = Batch(id=name, requests={})
    try:
        while (ended := (await batcher._check_batch(batch)).completion_info) is None:
            await anyio.sleep(batcher._tick)
        return dict(await batcher._handle_batch_result(batch, ended))
    except KeyError:  # a batcher takes a rejected batch off its own list, where this one is not
        return {}
    except Exception as error:
        if getattr(error, "status_code", None) == 404:
            return {}
        raise


@functools.cache
def mend_batchers() -> None:
    """Once in a process, for every provider's batcher."""
    from inspect_ai.model._providers.util.batch import Batcher

    batcher: Any = Batcher
    work, send, ask = batcher._batch_worker, batcher._wrapped_create_batch, batcher.generate_for_request
    resolve = batcher._resolve_inflight_batch

    async def work_then_reset(self: Any) -> None:
        # The end of an eval cancels the worker, which then counts as running for ever.
        try:
            await work(self)
        finally:
            self._is_batch_worker_running = False
            self._intake_queue, self._next_batches, self._inflight_batches = [], {}, {}

    async def send_and_record(self: Any, requests: list[Any]) -> str:
        contents = [_content_of(request.request) for request in requests]
        with anyio.CancelScope(shield=True):  # an interrupt must not lose the name of a batch that is being made
            name: str = await send(self, requests)
        if SentBatches.current is not None:
            pairs = zip(requests, contents, strict=True)
            SentBatches.current.record(*({"id": r.custom_id, "batch": name, "content": c} for r, c in pairs))
        return name

    async def resolve_and_record(self: Any, batch: Any, results: dict[str, Any]) -> None:
        await resolve(self, batch, results)
        if SentBatches.current is not None:
            SentBatches.current.record(*({"id": name} for name in batch.requests))

    async def collect_or_ask(self: Any, request: dict[str, Any]) -> Any:
        collected = None if SentBatches.current is None else await SentBatches.current.collect(self, request)
        return await ask(self, request) if collected is None else collected

    batcher._batch_worker, batcher._wrapped_create_batch = work_then_reset, send_and_record
    batcher._resolve_inflight_batch, batcher.generate_for_request = resolve_and_record, collect_or_ask
