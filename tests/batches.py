"""OpenAI's Batch API on a loopback server, after its guide and its API reference for files and batches."""

import email
import json
import threading
import time
from pathlib import Path

from .servers import ModelServer, Request, Response, fail


def quick_batches():
    """Options for `run`. Inspect would otherwise look at a batch every 15 seconds."""
    Path("batch.yaml").write_text("tick: 0.3\nsend_delay: 0.3")
    return ["--batch", "batch.yaml"]


class BatchServer(ModelServer):
    """A batch is billed once it is made. It is `validating`, then `in_progress` for as long as `hold` is set."""

    def __init__(self, **models):
        super().__init__(**models)
        self.respond = self._route
        self.files, self.batches, self.batched = {}, {}, []
        self.hold = threading.Event()
        self._lock = threading.Lock()
        self.environment |= {"OPENAI_BASE_URL": f"{self.url}/v1", "OPENAI_API_KEY": "openai-key"}

    def sizes(self):
        return [batch["request_counts"]["total"] for batch in self.batches.values()]

    def _route(self, request):
        with self._lock:
            match request.method, request.path.strip("/").split("/")[1:]:
                case "POST", ["files"]:
                    return self._upload(request)
                case "GET", ["files", name, "content"] if name in self.files:
                    return Response(self.files[name], headers={"Content-Type": "application/octet-stream"})
                case "POST", ["batches"]:
                    return self._create(json.loads(request.body))
                case "GET", ["batches", name] if name in self.batches:
                    return Response(self._advance(self.batches[name]))
                case "GET", [kind, name, *_]:
                    return fail(404, f"No such object in {kind}: {name}")
        return self._complete(request)

    def _store(self, content):
        name = f"file-{len(self.files)}"
        self.files[name] = content
        return name

    def _upload(self, request):
        form = email.message_from_bytes(f"Content-Type: {request.headers['content-type']}\n\n".encode() + request.body)
        fields = {part.get_param("name", header="content-disposition"): part for part in form.get_payload()}
        if fields["purpose"].get_payload() != "batch":
            return fail(400, "The purpose must be batch.")
        content = fields["file"].get_payload(decode=True)
        file = {"id": self._store(content), "object": "file", "bytes": len(content), "created_at": int(time.time())}
        return Response(file | {"filename": fields["file"].get_filename(), "purpose": "batch", "status": "processed"})

    def _create(self, asked):
        lines = [json.loads(line) for line in self.files[asked["input_file_id"]].splitlines()]
        if asked["completion_window"] != "24h" or {line["url"] for line in lines} != {asked["endpoint"]}:
            return fail(400, "The window must be 24h, and each line's url the batch's endpoint.")
        if (
            len({line["custom_id"] for line in lines}) < len(lines)
            or len({line["body"]["model"] for line in lines}) > 1
        ):
            return fail(400, "Each custom_id must be unique, and a batch is for one model.")
        results = [self._result(line) for line in reversed(lines)]  # their order is not promised
        name = f"batch_{len(self.batches)}"
        self.batches[name] = asked | {
            "id": name,
            "object": "batch",
            "status": "validating",
            "created_at": int(time.time()),
            "output_file_id": None,
            "error_file_id": None,
            "request_counts": {"total": len(lines), "completed": 0, "failed": 0},
        }
        self.files[f"results of {name}"] = results
        return Response(self.batches[name])

    def _result(self, line):
        request = Request("POST", line["url"], {}, json.dumps(line["body"]).encode())
        self.batched.append(request)
        reply = self._complete(request)
        response = {"status_code": reply.status, "request_id": "req_1", "body": reply.body}
        return {"id": "batch_req_1", "custom_id": line["custom_id"], "response": response, "error": None}

    def _advance(self, batch):
        if batch["status"] == "in_progress" and not self.hold.is_set():
            results = self.files[f"results of {batch['id']}"]
            for count, file, ok in (("completed", "output_file_id", True), ("failed", "error_file_id", False)):
                own = [result for result in results if (result["response"]["status_code"] == 200) is ok]
                batch["request_counts"][count] = len(own)
                batch[file] = self._store("".join(json.dumps(one) + "\n" for one in own).encode()) if own else None
            batch["status"] = "completed"
        elif batch["status"] == "validating":
            batch["status"] = "in_progress"
        return batch
