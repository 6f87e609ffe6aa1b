"""A provider's known limits on images apply with no argument given."""

import base64
import io
import json

import inspect_ai
import pytest
from inspect_ai.solver import generate
from PIL import Image

from inspect_benchmarks import hle

from ..data.noise import noise
from ..provider_errors import IMAGE_TOO_LARGE
from ..runs import evaluate, metrics, questions
from ..servers import Response, Server

pytestmark = pytest.mark.slow


def opened(encoded):
    return Image.open(io.BytesIO(base64.b64decode(encoded)))


def messages_api(request):
    """Anthropic's, which takes 8,000 pixels a side and 5 MB in base64."""
    (message,) = json.loads(request.body)["messages"]
    source = message["content"][1]["source"]
    image = opened(source["data"])
    if max(image.size) > 8000 or len(source["data"]) > 5 << 20 or source["media_type"] != image.get_format_mimetype():
        return IMAGE_TOO_LARGE
    reply = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    reply |= {"content": [{"type": "text", "text": "Answer: 0"}], "stop_reason": "end_turn"}
    return Response(reply | {"usage": {"input_tokens": 10, "output_tokens": 5}})


@pytest.mark.parametrize("solver", [None, generate()])
def test_anthropic_gets_images_that_it_takes_under_any_solver(solver, monkeypatch):
    Image.new("L", (14_950, 40)).save("0.png")
    noise(1200).save("1.png")
    noise(40).save("2.png")
    task = hle(questions(3, image="{}.png".format, answer="0"), multimodal=True, grading="rules")
    with Server(messages_api) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")
        log = evaluate(
            task, "anthropic/claude-sonnet-4-5", solver=solver, model_args={"streaming": False}, max_tokens=99
        )
    assert (metrics(log)["accuracy"], metrics(log)["ungraded"]) == (1, 0)
    assert [sample.metadata.get("images_changed") for sample in log.samples] == [1, 1, None]


def test_one_task_fits_its_images_to_each_of_several_models(lab):
    Image.new("L", (14_950, 40)).save("wide.gif")
    names = ["claude-opus", "gemini-pro", "model"]
    lab.models |= dict.fromkeys(names, "Answer: 0")
    task = hle(questions(1, image="wide.gif"), multimodal=True, grading="rules")
    logs = inspect_ai.eval(task, [f"openai-api/lab/{name}" for name in names], display="none", ctl_server=False)

    urls = [lab.chats(name)[0].messages[-1]["content"][1]["image_url"]["url"] for name in names]
    images = [opened(url.partition(",")[2]) for url in urls]
    assert [(image.format, image.width) for image in images] == [("PNG", 8000), ("PNG", 14_950), ("GIF", 14_950)]
    changed = {log.eval.model.rpartition("/")[2]: log.samples[0].metadata.get("images_changed") for log in logs}
    assert changed == {"claude-opus": 1, "gemini-pro": 1, "model": None}
