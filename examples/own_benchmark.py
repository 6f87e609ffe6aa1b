"""A judged benchmark of one's own, with a setting of its own.

inspect eval examples/own_benchmark.py --model openai/gpt-6-astra -T hints=true
"""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.solver import Generate, Solver, TaskState, solver

from inspect_benchmarks import Benchmark
from inspect_benchmarks.scorers import judged_answer

RIDDLES = Benchmark("riddles", version=1, groups=("topic",), figures=("calibration",))
QUESTIONS = [  # topic, question, answer, hint
    ("words", "Which weekday's English name has the most letters?", "Wednesday", "It has nine."),
    ("words", "Which word is 'stressed' spelled backwards?", "desserts", "They end a meal."),
    ("numbers", "How many edges does a cube have?", "12", "Each face has four, all shared."),
    ("numbers", "What is the least number with exactly five divisors?", "16", "It is a power of two."),
]


@solver
def pose(hints: bool) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        hint = f" Hint: {state.metadata['hint']}" if hints else ""
        state.user_prompt.text += f"{hint}\nEnd with the lines `Answer: ...` and `Confidence: ...%`."
        return state

    return solve


@task
def riddles(
    hints: bool = False,
    judge_model: str | None = None,
    judge_base_url: str | None = None,
    judge_api_key_var: str | None = None,
) -> Task:
    """Solve each riddle, with or without its hint."""
    samples = [
        Sample(question, target=answer, metadata={"topic": topic, "hint": hint})
        for topic, question, answer, hint in QUESTIONS
    ]
    return RIDDLES.task(
        samples,
        prompt=pose(hints),
        scorer=judged_answer("judge", judge_model, judge_base_url, judge_api_key_var),
        protocol={"hints": hints},
    )
