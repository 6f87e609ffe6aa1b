"""Tools through which the model gives its answer.

Every parameter is required, as a strict schema demands: Inspect sends one to any OpenAI-compatible server.
"""

from inspect_ai.tool import Tool, tool
from inspect_ai.util import store

from ..scorers._replies import SUBMISSION

SUBMIT_TURNS = 3  # with only an answer tool, further turns are retries of a malformed call


@tool(name="answer")
def submit_letter() -> Tool:
    async def execute(answer: str) -> str:
        """Give your final answer. This ends the task.

        Args:
            answer: The capital letter of the option you choose, and nothing else.
        """
        return _submit(answer)

    return execute


@tool
def submit_answer() -> Tool:
    async def execute(answer: str, explanation: str, confidence: float | None) -> str:
        """Give your final answer. This ends the task.

        Args:
            answer: Your final answer, or its letter if the question lists options.
            explanation: How you reached it.
            confidence: How likely you think it is that it is right, from 0 to 100.
        """
        stated = "" if confidence is None else f"\nConfidence: {confidence:g}"
        return _submit(f"Explanation: {explanation}\nAnswer: {answer}{stated}" if answer.strip() else "")

    return execute


ANSWER_TOOLS = {"answer": submit_letter, "submit_answer": submit_answer}


def _submit(text: str) -> str:
    if SUBMISSION not in store():
        store().set(SUBMISSION, text)
    return "Answer received."
