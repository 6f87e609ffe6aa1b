"""Errors in the shape and words of the real services. `_faults.py` gives the sources."""

from .servers import Response


def error(status, /, **fields):
    return Response({"error": fields}, status, {"x-should-retry": "false"})


def sglang(message):
    return Response({"object": "error", "message": message, "type": "BadRequestError", "param": None, "code": 400}, 400)


def vllm_overflow(context=4096, output=0):
    message = (
        f"This model's maximum context length is {context} tokens. However, you requested {output} output tokens "
        f"and your prompt contains at least 5000 input tokens, for a total of at least {output + 5000} tokens."
    )
    return error(400, message=message, type="BadRequestError", param="input_tokens", code=400)


OVERFLOWS = {
    "vllm": vllm_overflow(),
    "sglang": sglang(
        "Input length (5000 tokens) exceeds the maximum allowed length (4090 tokens). Use a shorter input."
    ),
    "sglang, at the tokenizer": sglang(
        "The input (5000 tokens) is longer than the model's context length (4096 tokens)."
    ),
    "llama.cpp": error(
        400,
        code=400,
        message="request (700 tokens) exceeds the available context size (512 tokens), try increasing it",
        type="exceed_context_size_error",
        n_prompt_tokens=700,
        n_ctx=512,
    ),
}
NO_CREDIT = {
    "deepseek": error(402, message="Insufficient Balance", type="unknown_error", code="invalid_request_error"),
    "openai": error(
        429, message="You exceeded your current quota.", type="insufficient_quota", code="insufficient_quota"
    ),
    "anthropic": error(400, type="invalid_request_error", message="Your credit balance is too low to access the API."),
}
GEMINI_RATE_LIMIT = error(429, code=429, message="You exceeded your current quota.", status="RESOURCE_EXHAUSTED")
NO_JSON_MODE = error(
    400, code=400, message="JSON mode is not enabled for models/gemma-3-27b-it", status="INVALID_ARGUMENT"
)
NO_TOOL_CONFIG = error(
    400, message="The toolConfig field must be defined when using toolUse and toolResult content blocks."
)
IMAGE_TOO_LARGE = error(
    400,
    type="invalid_request_error",
    message="At least one of the image dimensions exceed max allowed size: 8000 pixels",
)


def retired(model):
    message = f"The model `{model}` does not exist or you do not have access to it."
    return error(404, message=message, type="invalid_request_error", param=None, code="model_not_found")
