"""A stand-in for /v1/completions, in the shapes of vLLM and SGLang, and of llama.cpp."""

import json
import re

from .servers import Response, Server, fail

SERVED = "openai-api-completions/raw/model"
FIRST_BYTE, LAST_BYTE = "<0xE4>", "<0xB8>"  # tokens that are part of a character
FILLERS = {f" word{n}": -5 - n / 100 for n in range(30)}


class Completions(Server):
    """`next_tokens(prompt)` gives the log-probabilities of the model, whose other tokens are `FILLERS`."""

    def __init__(self):
        super().__init__(self._complete)
        self.next_tokens = lambda prompt: {" A": -2.0, " B": -1.0, " C": -3.0, " D": -4.0}
        self.kind, self.echo, self.most, self.tokens = "vllm", "given", 20, r" ?\S+|\s"
        self.environment = {"RAW_BASE_URL": f"{self.url}/v1", "RAW_API_KEY": "raw-key"}

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def _complete(self, request):
        body = json.loads(request.body)
        if body["logprobs"] > self.most:
            return fail(400, f"Requested sample logprobs of {body['logprobs']}, which is greater than max allowed: 5")
        if body.get("echo") and self.echo == "refused":
            return fail(400, "Only no echo is supported")
        if isinstance(own := self.next_tokens(body["prompt"]), Response):
            return own
        prompt, chances = re.findall(self.tokens, body["prompt"]), FILLERS | own
        top = dict(sorted(chances.items(), key=lambda item: -item[1])[: body["logprobs"]])
        token = next((token for token in body.get("logit_bias", {}) if token in chances), next(iter(top)))
        logprobs = None
        if self.kind == "llama.cpp" and token == LAST_BYTE:
            return fail(500, "Failed to parse input at pos 0: \ufffd")
        if self.kind == "llama.cpp" and token != FIRST_BYTE:
            listed = [{"token": text, "logprob": value} for text, value in top.items()]
            logprobs = {"content": [{"token": token, "logprob": chances[token], "top_logprobs": listed}]}
        elif self.kind == "vllm":
            echoed = prompt if body.get("echo") and self.echo == "given" else []
            values = [self.next_tokens("".join(echoed[:n])).get(t, -9.0) if n else None for n, t in enumerate(echoed)]
            logprobs = {"tokens": [*echoed, token], "token_logprobs": [*values, chances[token]]}
            logprobs["top_logprobs"] = [None] * len(echoed) + [top]
        choice = {
            "index": 0,
            "text": token.replace(FIRST_BYTE, "\ufffd"),
            "logprobs": logprobs,
            "finish_reason": "length",
        }
        usage = {"prompt_tokens": len(prompt), "completion_tokens": 1, "total_tokens": len(prompt) + 1}
        reply = {"id": "1", "object": "text_completion", "created": 0, "model": "model"}
        return Response(reply | {"choices": [choice], "usage": usage})
