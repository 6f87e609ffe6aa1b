"""Grade FrontierScience: olympiad answers against a reference, research answers against a rubric."""

import functools

import anyio.to_thread
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState

from .._arguments import choice
from .._hashing import digest
from .._inspect import packaged_scorer
from .._manifest import Rubric
from ..grading import _readers as readers
from ._judge import Judge
from ._judged import GRADING, by_rules
from ._metrics import FULL_MARKS, score_metrics, tracks
from ._policy import graded, unanswered, under_policy, ungraded
from ._replies import Reply, read
from ._templates import fenced, fill, require

NEEDS_JUDGE = "Research rubrics need a judge: grading=rules cannot grade them."
PLACEHOLDERS = {"olympiad": {"reference_answer", "answer"}, "research": {"rubric", "answer"}}
PROMPTS = {
    "olympiad": """\
You are marking one attempt at a science olympiad problem against its reference answer.

# Problem
{problem}

# Reference answer
{reference_answer}

# Attempt
{answer}

# How to mark
Take the reference as right, and decide whether the attempt's final answer is equivalent to it. These \
all count as equivalent: an algebraic rewriting; a number that agrees once rounded to one decimal place; \
another name or notation for the same compound; the same quantity in other units. Anything else does \
not, and nor does an attempt with no final answer.

Reason first. Then finish with a line of its own that is either VERDICT: CORRECT or VERDICT: INCORRECT""",
    "research": """\
You are marking one attempt at a scientific research problem against its rubric.

# Problem
{problem}

# Rubric
{rubric}

# Attempt
{answer}

# How to mark
The rubric is the only authority, even where you would disagree with it. Go through it one item at a \
time, say what the attempt earns for that item and why, and give nothing for work that it does not list. \
Points for the parts of an item are already in that item's total.

Add the points up. Then finish with a line of its own, VERDICT: <total>, where the total may have decimals.""",
}


@packaged_scorer([*score_metrics(), tracks()])
def frontierscience_answer(
    grading: str = "judge",
    judge_model: str | list[str] | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
    templates: dict[str, str] | None = None,
    pass_points: float = 7,
    use_think: bool = True,
) -> Scorer:
    """Grade each attempt by its own track's prompt. A research attempt is correct if it passes.

    A sample's `track` metadata is `research` if its target is a rubric. The arguments are the task's, but
    `templates` maps a track to the text of its prompt.
    """
    grading, own = choice("grading", grading, GRADING), templates or {}
    for track, template in own.items():
        require(template, PLACEHOLDERS[track])
    judge = Judge(judge_model, judge_base_url, judge_api_key_var)
    rubric = Rubric(key="track", value="research", out_of=FULL_MARKS, pass_mark=pass_points)

    def prompt(track: str, state: TaskState, target: Target, reply: Reply) -> str:
        answer = reply.text if track in own else fenced(reply.text)
        values = {"problem": state.input_text, "answer": answer, "reference_answer": target.text, "rubric": target.text}
        return fill((PROMPTS | own)[track], **values)

    async def olympiad(state: TaskState, target: Target, reply: Reply) -> Score:
        answer = await read(readers.stated_answer, reply.text)
        if grading != "judge":
            settled = await anyio.to_thread.run_sync(by_rules, state, target.text, reply, grading == "rules")
            if settled is not None:
                return settled
        ruling = await judge.ask(prompt("olympiad", state, target, reply), readers.read_verdict)
        if not ruling.value and answer is None:
            return unanswered(reply, "judge", ruling.text, **ruling.metadata)
        return graded(ruling.value, answer, "judge", ruling.text, **ruling.metadata)

    async def research(state: TaskState, target: Target, reply: Reply) -> Score:
        answer = await read(readers.stated_answer, reply.text)
        if grading == "rules":
            return ungraded("needs_judge", NEEDS_JUDGE, answer)
        total = rubric.total_of(target.text)

        def scaled(points: float) -> float:
            return round(points * FULL_MARKS / total, 9)

        reader = functools.partial(readers.read_points, maximum=total)
        question = prompt("research", state, target, reply)
        ruling = await judge.ask(question, reader, passes=lambda points: scaled(points) >= pass_points)
        earned = scaled(ruling.value)
        if earned < pass_points and (reply.cut_off or (not earned and reply.why_no_answer == "refusal")):
            return unanswered(reply, "judge", ruling.text, **ruling.metadata, points=earned)
        shown = answer or f"{earned:g} of {FULL_MARKS} points"
        return graded(earned >= pass_points, shown, "judge", ruling.text, **ruling.metadata, points=earned)

    async def grade(state: TaskState, target: Target, reply: Reply) -> Score:
        return await (research if rubric.applies_to(state.metadata) else olympiad)(state, target, reply)

    settings = {
        "judge_prompt_sha256": digest(PROMPTS | own),
        "grading": grading,
        "pass_points": float(pass_points),
        "use_think": use_think,
    }
    scorer = under_policy(grade, None if grading == "rules" else judge, strip_think=use_think, settings=settings)
    scorer.rubric = rubric  # type: ignore[attr-defined]
    return scorer
