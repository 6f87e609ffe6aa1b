"""Grade a short answer against its key: by the judge, by rules, or by rules first."""

import re
from typing import Literal

import anyio.to_thread
from inspect_ai.model import ResponseSchema
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState
from inspect_ai.util import json_schema
from pydantic import BaseModel

from .._arguments import choice
from .._hashing import digest
from .._inspect import packaged_scorer
from ..grading import _readers as readers
from ._committed import breaks_off, committed_answer, committed_option, ends_with_answer, is_corrected
from ._judge import Judge
from ._metrics import categories, score_metrics
from ._panel import Ruling, reasoning_in
from ._policy import graded, unanswered, under_policy
from ._replies import Reply, read
from ._templates import fenced, fill, require

GRADING = ("judge", "cascade", "rules")
PLACEHOLDERS = {"response", "correct_answer"}
PROMPT = """\
You are marking one exam response against the answer key.

# Question
{question}

# Response
{response}

# Answer key
{correct_answer}

# How to mark
Find the response's final answer and compare it with the key. The key is right by definition: do not \
solve the question, and do not argue for another answer. Pass an answer that means the same as the key, \
or a number within a small margin of it. Fail one that differs, is ambiguous, or offers alternatives.

Give these four fields, each starting its own line:
extracted_final_answer: the response's final answer as written, or None if it has none
reasoning: briefly, whether that answer and the key differ in any way that matters
correct: yes or no
confidence: the confidence that the response itself states, from 0 to 100, or 100 if it states none"""

UNMATCHED = "No rule matches this answer to the reference. A judge might, so the score is a lower bound."


class Marking(BaseModel):
    extracted_final_answer: str
    reasoning: str
    correct: Literal["yes", "no"]
    confidence: int


@packaged_scorer([*score_metrics(), categories()])
def judged_answer(
    grading: str = "judge",
    judge_model: str | list[str] | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
    template: str | None = None,
) -> Scorer:
    """Compare the reply's final answer with the target, and record the confidence that it states.

    Args:
        grading: `judge`; `cascade` to let rules settle clear cases first; `rules` for no judge.
        judge_model: The judge, or several for a panel. By default the `grader` role, else the default judge.
        judge_base_url: An OpenAI-compatible endpoint that serves `judge_model`.
        judge_api_key_var: The name of the environment variable that holds the judge's key.
        template: The judge's prompt, with `{question}`, `{response}` and `{correct_answer}`.
    """
    grading = choice("grading", grading, GRADING)
    require(PROMPT if template is None else template, PLACEHOLDERS)
    judge = Judge(judge_model, judge_base_url, judge_api_key_var)
    schema = ResponseSchema(name="marking", json_schema=json_schema(Marking), strict=True)

    async def grade(state: TaskState, target: Target, reply: Reply) -> Score:
        score, confidence = None, await read(readers.read_confidence, reply.text)
        if grading != "judge":
            score = await anyio.to_thread.run_sync(by_rules, state, target.text, reply, grading == "rules")
        if score is None:
            response = reply.text if template else fenced(reply.text)
            prompt = fill(template or PROMPT, question=state.input_text, response=response, correct_answer=target.text)
            ruling = await judge.ask(prompt, readers.read_verdict, schema)
            score = await anyio.to_thread.run_sync(_by_judge, ruling, reply)
        score.metadata = {"confidence": 100.0} | (score.metadata or {})
        if confidence is not None:
            score.metadata["confidence"] = confidence
        return score

    settings = {"grading": grading, "judge_prompt_sha256": digest(template or PROMPT)}
    return under_policy(grade, None if grading == "rules" else judge, settings=settings)


@packaged_scorer([*score_metrics(), categories()])
def hle_answer(
    grading: str = "judge",
    judge_model: str | list[str] | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
    template: str | None = None,
) -> Scorer:
    """`judged_answer`, under the name that the logs of Humanity's Last Exam use."""
    return judged_answer(grading, judge_model, judge_base_url, judge_api_key_var, template)


def _by_judge(ruling: Ruling[bool], reply: Reply) -> Score:
    stated = readers.stated_answer(reply.text)
    answer = _field(ruling.text, "extracted_final_answer") or stated
    explanation = reasoning_in(ruling.text)
    metadata = ruling.metadata
    if (confidence := readers.read_confidence(f"Confidence: {_field(ruling.text, 'confidence')}")) is not None:
        metadata["confidence"] = confidence
    # A bare verdict does not say whether the reply had an answer, which may be in any words.
    could_tell = "extracted_final_answer" in ruling.text.lower() or reply.why_no_answer != "invalid_response_format"
    if not ruling.value and could_tell and answer in (None, "None") and stated != "None":
        return unanswered(reply, "judge", explanation, **metadata)
    return graded(ruling.value, answer, "judge", explanation, **metadata)


def by_rules(state: TaskState, reference: str, reply: Reply, final: bool) -> Score | None:
    """What rules can settle beyond doubt. With `final` there is no judge, and the rest earns nothing."""
    broken_off = breaks_off(state, reply)
    if broken_off and not final:
        return None  # the answer itself may be cut short
    answer = committed_answer(reply.text, broken_off)
    is_choice = state.metadata.get("answer_type") == "multipleChoice" and re.fullmatch("[A-Z]", reference)
    options = readers.listed_options(state.input_text) if is_choice else None
    score = _matched(answer or reply.text, reference, options)
    if score and (answer is None or ends_with_answer(reply.text, answer)):
        return score
    if not final:
        return None  # whatever follows the answer may take it back
    if score and answer and not is_corrected(reply.text, answer):
        return score
    if options is not None and (reading := committed_option(reply.text, options or [""] * 26, broken_off)):
        letter, read_by = reading
        return graded(letter == reference, letter, "letter", read_by=read_by)
    return graded(False, answer, "unmatched", UNMATCHED) if answer and not broken_off else unanswered(reply)


def _matched(answer: str, reference: str, options: list[str] | None) -> Score | None:
    """The score of a clear letter, right or wrong; or, where there are no options, of an answer that matches."""
    if options is not None:
        letter = readers.clear_letter(answer, options)
        return graded(letter == reference, letter, "letter", read_by="explicit") if letter else None
    how = readers.match_answer(answer, reference)
    return graded(True, answer, how) if how else None


def _field(text: str, name: str) -> str | None:
    if fields := readers.json_object(text):
        return None if fields.get(name) is None else str(fields[name]).strip()
    found = re.findall(
        rf'^[ *#-]{{0,8}}{name}\**:\** *(.*)$|"{name}": *(?:"((?:[^"\\]|\\.)*)"|([\d.]+))', text, re.I | re.M
    )
    return "".join(found[-1]).strip() if found else None
