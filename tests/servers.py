"""Loopback stand-ins for a model API and for web sites, shared by the tests and the benchmarks."""

import json
import sys
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

JUDGE_CHECK = "Reply with the one word: ready"


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes


@dataclass
class Response:
    body: object = b""  # bytes, text, JSON, or an iterator of chunks
    status: int = 200
    headers: dict = field(default_factory=dict)


class Server(ThreadingHTTPServer):
    """Answers each request with `respond(request)`."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond
        self.requests = []
        self.keep_requests = True
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        if self.server.keep_requests:
            self.server.requests.append(request)
        try:
            response = self.server.respond(request)
        except Exception:  # a fault in a test's own script must fail it, and not be retried for minutes
            response = fail(418, traceback.format_exc())
        body, headers = response.body, dict(response.headers)
        if isinstance(body, dict | list):
            body = json.dumps(body)
            headers.setdefault("Content-Type", "application/json")
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            headers.setdefault("Content-Length", len(body))
            body = [body]
        else:
            self.close_connection = True
        self.send_response(response.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body if self.command != "HEAD" else ():
            self.wfile.write(chunk)

    do_GET = do_POST = do_HEAD = do_PUT = do_DELETE = answer

    def log_message(self, *args):
        pass


class Chat:
    """One request to the Chat Completions API or the Responses API."""

    def __init__(self, request):
        self.headers = request.headers
        self.body = json.loads(request.body)
        self.model = self.body["model"]
        self.messages = self.body.get("messages") or self.body["input"]
        if isinstance(self.messages, str):  # Inspect's own trial of whether it may ask for reasoning summaries
            self.messages = [{"role": "user", "content": JUDGE_CHECK}]

    def texts(self, role):
        contents = [message.get("content") or "" for message in self.messages if message.get("role") == role]
        return [c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents]

    @property
    def prompt(self):
        return self.texts("user")[0]

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools") or []]


def say(content, finish="stop", prompt_tokens=10, **message):
    choice = {
        "index": 0,
        "finish_reason": finish,
        "message": {"role": "assistant", "content": content, **message},
    }
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 5, "total_tokens": prompt_tokens + 5}
    return Response(
        {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }
    )


def respond(text):
    """A reasoning model's reply in OpenAI's Responses API."""
    part = {"type": "output_text", "text": text, "annotations": []}
    output = [
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]},
    ]
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 2}}
    fields = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": "completed"}
    return Response(fields | {"output": output, "usage": usage, "tools": [], "tool_choice": "auto"})


def call(tool, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return say(None, "tool_calls", tool_calls=[{"id": "call", "type": "function", "function": function}])


def fail(status, message="It went wrong.", code=None):
    # The header keeps the OpenAI client from adding retries of its own.
    return Response({"error": {"message": message, "code": code}}, status, {"x-should-retry": "false"})


class ModelServer(Server):
    """An OpenAI-compatible API. `models` maps a name to a reply, or to a function from a Chat to one."""

    def __init__(self, **models):
        super().__init__(self._complete)
        self.models = models
        self.passes_judge_check = True
        self.environment = {"LAB_BASE_URL": f"{self.url}/v1", "LAB_API_KEY": "lab-key"}

    def chats(self, model):
        """What a model was asked, the judge's start-up check aside."""
        chats = map(Chat, list(self.requests))
        return [chat for chat in chats if chat.model == model and chat.prompt != JUDGE_CHECK]

    def _complete(self, request):
        chat, reply_with = Chat(request), respond if request.path.endswith("/responses") else say
        if chat.prompt == JUDGE_CHECK and self.passes_judge_check:
            return reply_with("ready")
        reply = self.models[chat.model]
        reply = reply(chat) if callable(reply) else reply
        return reply_with(reply) if isinstance(reply, str) else reply
