"""A model that keeps calling a tool, behind a server that counts tokens and has only so much context."""

import json

from inspect_ai.dataset import Sample
from inspect_ai.tool import tool

from inspect_benchmarks import Benchmark
from inspect_benchmarks._solvers.respond import respond
from inspect_benchmarks.scorers import boxed_answer

from .provider_errors import OVERFLOWS
from .servers import fail, say


@tool
def page(length=0):
    async def execute(number: int) -> str:
        """Read a page.

        Args:
            number: Which one.
        """
        return f"Page {number}. " + "text " * (length // 5)

    return execute


def reading_task(length=0, max_turns=None, question="Item 0?", tools=None):
    samples = [Sample(question, target="0", id="q0")]
    tools = tools or [page(length)]
    return Benchmark("reading", 1).task(samples, scorer=boxed_answer(), tools=tools, solver=respond(max_turns))


def tokens(chat):
    return len(json.dumps(chat.messages)) // 4


def is_paired(messages):
    """As OpenAI and Anthropic demand: each call has its result straight after it, and no result is without a call."""
    waiting = []
    for message in messages:
        if message["role"] != "tool":
            if waiting:
                return False
            waiting = [call["id"] for call in message.get("tool_calls") or []]
        elif not waiting or waiting.pop(0) != message["tool_call_id"]:
            return False
    return not waiting


def page_calls(*numbers):
    functions = {number: {"name": "page", "arguments": json.dumps({"number": number})} for number in numbers}
    return [{"id": f"call{number}", "type": "function", "function": function} for number, function in functions.items()]


def reader(context=10**9, overflow=OVERFLOWS["llama.cpp"], at_once=1, thought=None):
    """Reads page after page for as long as it has tools, and answers when it has none."""

    def reply(chat):
        if not is_paired(chat.messages):
            return fail(418, "A tool call and its result have been parted.")
        if tokens(chat) > context:
            return overflow
        if not chat.tools:
            return say(r"\boxed{0}", prompt_tokens=tokens(chat))
        done = len(chat.texts("tool"))
        return say(thought, "tool_calls", tokens(chat), tool_calls=page_calls(*range(done, done + at_once)))

    return reply
