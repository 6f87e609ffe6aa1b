"""A long tool loop against real llama.cpp."""

import requests

from inspect_benchmarks._solvers.trimming import DROPPED

from ..runs import evaluate, grade, metrics, reported
from ..servers import Response
from ..small_context import page_calls, reader, reading_task

QUESTION = r"What is 5 minus 5? Put the answer in \boxed{}."


def relay(url):
    """The model is too small to keep calling a tool, so its calls are put in its mouth.

    All else is llama.cpp's: it reads every prompt, says when one does not fit, and writes the last turn.
    """

    def reply(chat):
        body = chat.body | {"max_tokens": 1 if chat.tools else 24, "temperature": 0}
        real = requests.post(f"{url}/chat/completions", json=body, proxies={"http": ""})
        answer = real.json()
        if real.ok and chat.tools:
            message = {"role": "assistant", "content": None, "tool_calls": page_calls(len(chat.texts("tool")))}
            answer["choices"][0] |= {"finish_reason": "tool_calls", "message": message}
        return Response(answer, real.status_code)

    return reply


def check(lab, log):
    """How many turns the loop took."""
    (sample,) = log.samples
    assert (reported()["endings"], metrics(log)["ungraded"]) == ({"context_limit": 1}, 0)
    assert grade(sample).reason != "model_length" and sample.output.usage.output_tokens > 0 and sample.output.completion
    assert "exceeds the available context size" in sample.model_dump_json()
    assert not lab.chats("model")[-1].tools
    return sum(message.role == "tool" for message in sample.messages)


def test_the_oldest_output_is_dropped_until_the_rest_fits(llama, lab):
    lab.models["model"] = relay(llama)
    turns = check(lab, evaluate(reading_task(1500, question=QUESTION), max_tokens=24))
    oldest, *_, newest = lab.chats("model")[-1].texts("tool")
    assert DROPPED in oldest and newest == f"Page {turns - 1}. " + "text " * 300


def test_a_sample_of_300_turns(llama, lab):
    """llama.cpp takes over at turn 300. To have it read each turn before that would take many minutes."""
    scripted, real = reader(), relay(llama)
    lab.models["model"] = lambda chat: (scripted if chat.tools and len(chat.texts("tool")) < 300 else real)(chat)
    assert check(lab, evaluate(reading_task(question=QUESTION), max_tokens=24)) == 300
    last = lab.chats("model")[-1]
    assert last.texts("tool")[-1] == "Page 299. " and "Earlier turns dropped" in last.texts("user")[-1]
