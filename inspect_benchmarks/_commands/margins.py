"""What `gate` and `compare --margin` share: the verdict's exit code and words, and signs that the model has changed."""

import math
import statistics

from .._metrics.attempt import Attempts, question_means
from .._stats import ALPHA
from .tables import counted

EXIT_CODES = {"pass": 0, "fail": 1, "undecided": 3}
LENGTH_RATIO = 1.25  # two hosts of one model have differed by 1.18
FEWEST_PAIRS = 5


def as_share(margin: float) -> float:
    if not 0 <= margin < 100:
        raise ValueError("--margin is in percentage points, from 0 to under 100. For one point, pass 1.")
    return margin / 100


def claim(verdict: str, candidate: str, baseline: str, margin: float, more: int | None) -> str:
    points = counted(margin, "point")
    if verdict != "undecided":
        return f"{candidate} is {'no worse' if verdict == 'pass' else 'worse'} than {baseline} by more than {points}."
    ahead = "These results do not show how many more questions would tell."
    if more is not None:
        ahead = f"It would take about {float(f'{more:.2g}'):,.0f} more questions."
    return f"It is not yet known whether {candidate} is worse than {baseline} by more than {points}. {ahead}"


def shifts(candidate: Attempts, baseline: Attempts) -> list[str]:
    """They show a change long before accuracy does, though not that it is harmful."""
    return [
        *_length_shift(_paired(candidate, baseline, "output_tokens")),
        *_prompt_shift(_paired(candidate, baseline, "input_tokens")),
    ]


def _paired(candidate: Attempts, baseline: Attempts, tokens: str) -> list[tuple[float, float]]:
    """The two runs' counts for each question. With tools, the prompts depend on the replies."""
    own, theirs = (
        question_means(
            (a.id, getattr(a, tokens) or None) for a in run if not (a.tool_calls and tokens == "input_tokens")
        )
        for run in (candidate, baseline)
    )
    pairs = [(count, theirs[name]) for name, count in own.items() if name in theirs]
    return pairs if len(pairs) >= FEWEST_PAIRS else []


def _length_shift(pairs: list[tuple[float, float]]) -> list[str]:
    from scipy.special import stdtrit

    if not (logs := [math.log(own / theirs) for own, theirs in pairs]):
        return []
    mean = statistics.fmean(logs)
    reach = float(stdtrit(len(logs) - 1, 1 - ALPHA / 2)) * statistics.stdev(logs) / math.sqrt(len(logs))
    if abs(mean) - reach <= math.log(LENGTH_RATIO):
        return []
    cause = "Reasoning may have been lost." if mean < 0 else "It may be rambling, or missing its stop token."
    interval = f"[{math.exp(mean - reach):.2f}, {math.exp(mean + reach):.2f}]"
    return [f"Reply lengths have shifted: they are {math.exp(mean):.2f} {interval} times the baseline's. {cause}"]


def _prompt_shift(pairs: list[tuple[float, float]]) -> list[str]:
    changed = [own - theirs for own, theirs in pairs if round(own - theirs)]
    if 2 * len(changed) <= len(pairs):
        return []
    return [
        f"Prompt token counts have shifted on {len(changed):,} of {len(pairs):,} questions, typically by "
        f"{statistics.median(changed):+,.0f}. That suggests another chat template, tokenizer or hidden system prompt."
    ]
