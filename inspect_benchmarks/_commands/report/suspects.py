"""The questions on which several models agree against the key. It is a reading list, and changes no score."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..._metrics.attempt import Attempt
from ..._metrics.others import same_value
from ..._record.run import Run
from ..json_types import SuspectJson
from ..tables import Table, shortened

FEWEST_MODELS = 3
SHOWN = 100  # characters of a question


def suspect_keys(runs: Sequence[Run]) -> list[SuspectJson]:
    """Most agreed first. A model has one vote, however many variants and epochs it was run in."""
    questions: dict[tuple[str, str, str], dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        data = str(run.settings.protocol.get("dataset_sha256"))
        for attempt in run.attempts:
            if attempt.is_graded and attempt.log:  # an export has no answers
                questions[run.benchmark, data, attempt.id][run.model].append(attempt)
    if max(map(len, questions.values()), default=0) < FEWEST_MODELS:
        raise ValueError(f"--suspect-keys needs the logs of {FEWEST_MODELS} or more models on the same questions.")
    maths = {run.benchmark for run in runs if "majority_math" in run.manifest.figures}
    found = [own for (task, *_), models in questions.items() for own in _suspect(task, models, task in maths)]
    return sorted(found, key=lambda own: (-len(own["models"]), own["of"]))


def _suspect(task: str, models: dict[str, list[Attempt]], as_maths: bool) -> Iterator[SuspectJson]:
    voters: dict[str, list[str]] = defaultdict(list)
    votes = {model: answer for model, attempts in models.items() if (answer := _vote(attempts))}
    if len(votes) < FEWEST_MODELS:
        return
    for model, answer in votes.items():
        same = (one for one in voters if one.casefold() == answer.casefold() or (as_maths and same_value(one, answer)))
        voters[next(same, answer)].append(model)
    answer, names = max(voters.items(), key=lambda item: len(item[1]))
    if len(names) >= FEWEST_MODELS:
        own = models[names[0]][0]
        yield SuspectJson(
            task=task, id=own.id, question=own.question, key=own.target, answer=answer, models=names, of=len(models)
        )


def _vote(attempts: Sequence[Attempt]) -> str | None:
    """The model's commonest answer, if that is a wrong one."""
    wrong = Counter(a.answer.strip() for a in attempts if a.outcome == "incorrect" and a.answer)
    answer, count = wrong.most_common(1)[0] if wrong else (None, 0)
    return answer if count > sum(attempt.is_correct for attempt in attempts) else None


def suspects_table(suspects: Sequence[SuspectJson]) -> Table:
    rows = [
        [
            f"{own['task']} {own['id']}: {shortened(own['question'], SHOWN)}",
            shortened(own["key"], 24),
            shortened(own["answer"], 24),
            f"{len(own['models'])} of {own['of']}",
        ]
        for own in suspects
    ]
    note = "Models share mistakes, so read these questions and do not drop them. No score is changed."
    return Table(f"Suspect keys: {len(rows):,}", ["question", "key", "their answer", "models"], rows, (note,))
