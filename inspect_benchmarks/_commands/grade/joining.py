"""Find each reply's question, by its content or its id and never by its place in the file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from inspect_ai.dataset import Sample

from ..._data.options import LETTERS, lettered
from ..._data.rows import DataError
from ..._faults import Failure
from ..._metrics.attempt import question_text
from ..._solvers.replay import Recorded
from ...grading import read_choice
from .records import Record

MISSING = Failure(None, "The imported files hold no reply for this attempt.")
_LETTERED = re.compile(r"\bA[.):] .*?\bB[.):] ")


@dataclass(frozen=True)
class Joined:
    replies: dict[str, list[Recorded | Failure]]  # for every question of the task, by id; failures last
    unknown: list[Record]
    other_tasks: list[str]  # the names of lm-eval's files that hold none of the task's questions

    @property
    def epochs(self) -> int:
        """Failed calls add none: one that was sent again has a failure and a reply for the same attempt."""
        return max(1, *(sum(isinstance(reply, Recorded) for reply in own) for own in self.replies.values()))

    def attempts(self, ids: Iterable[str]) -> dict[tuple[str, int], Recorded | Failure]:
        epochs = self.epochs
        return {
            (name, epoch): reply
            for name in ids
            for epoch, reply in enumerate((self.replies[name] + [MISSING] * epochs)[:epochs], 1)
        }


def join(records: Sequence[Record], samples: Sequence[Sample], any_order: bool = False) -> Joined:
    """With `any_order`, a reply may have been shown the options in any order, and must say which."""
    questions = _Questions(samples, any_order)
    own: dict[str, list[Record]] = {str(sample.id): [] for sample in samples}
    unknown = []
    matches = [(record, questions.matching(record)) for record in records]
    claimed = {sample.id for record, found in matches for sample in found if _agrees(record, sample)}
    for record, candidates in sorted(matches, key=lambda match: isinstance(match[0].reply, Failure)):
        # A reply to a question's twin, which a filter has left out of the task, is no further epoch.
        if found := [sample for sample in candidates if sample.id not in claimed or _agrees(record, sample)]:
            # A question that the dataset holds twice has its replies dealt out.
            sample = min(found, key=lambda sample: len(own[str(sample.id)]))
            own[str(sample.id)].append(_with_order(record, sample) if any_order else record)
        else:
            unknown.append(record)
    _check_unknown(unknown, own)
    for group in own.values():
        _check_replies(group)
    used = {"", *(record.samples_file for group in own.values() for record in group)}
    return Joined(
        {name: [record.reply for record in group] for name, group in own.items()},
        [record for record in unknown if record.samples_file in used],
        sorted({record.samples_file for record in unknown} - used),
    )


def _check_unknown(unknown: Sequence[Record], own: Mapping[str, list[Record]]) -> None:
    """Refuse replies that are all to another task, or whose ids are off by one."""
    if not any(own.values()):
        cause = unknown[0].unreadable or f"{unknown[0].place} is for {name_of(unknown[0])}."
        raise DataError(
            f"No reply is to a question of this task, whose ids are like {next(iter(own))}. {cause} Check the "
            "task, -T arguments such as dataset_name, and that any options are the task's and in its order."
        )
    if "1" in own and any(_bare_id(record) == "0" and not record.question for record in unknown):
        raise DataError("The replies' ids count from 0 and the task's from 1. Mend them, or add a question column.")


def _check_replies(records: Sequence[Record]) -> None:
    """Refuse a question's replies if one is unreadable, or if lm-eval asked it in two ways, which are not epochs."""
    places = {}
    for record in records:
        if record.unreadable:
            raise record.unreadable
        if record.samples_file:
            task = re.fullmatch(r"samples_(.+)_\d{4}-.+", record.samples_file)
            places[task and task[1], isinstance(record.reply, Recorded) and not record.reply.logprobs] = record.place
    if len(places) > 1:
        both = " and ".join(list(places.values())[:2])
        raise DataError(f"{both} are replies to one question from different lm-eval tasks. Name the files of one task.")


def name_of(record: Record) -> str:
    if not record.question:
        return record.id or record.place
    return f"{record.id} {' '.join(record.question.split())[:50]!r}".strip()


class _Questions:
    def __init__(self, samples: Sequence[Sample], any_order: bool) -> None:
        self._any_order = any_order
        self._by_id = {str(sample.id): sample for sample in samples}
        self._by_text: dict[str, list[Sample]] = defaultdict(list)
        for sample in samples:
            question = question_text(sample.input)
            for text in {_plain(question), _plain(lettered(question, sample.choices or []))}:
                self._by_text[text].append(sample)

    def matching(self, record: Record) -> list[Sample]:
        """Several only if they are the same question."""
        named = self._by_id.get(record.id) or self._by_id.get(_bare_id(record))
        found = [sample for sample in self._candidates(record, named) if self._has_options(record, sample)]
        found = [sample for sample in found if sample is named] or found
        found = [sample for sample in found if _in_subject(record, sample)] or found
        if len({(_options(sample), _pictured(sample)) for sample in found}) > 1:
            raise DataError(
                f"{record.place}: {len(found)} different questions have these words, such as {found[0].id} and "
                f"{found[1].id}. Add an id column, or the options as `choices`."
            )
        if found and not self._any_order and _lists_other_options(record, found[0]):
            raise DataError(
                f"{record.place}: the prompt does not list the options of {found[0].id} in the task's order, so the "
                "reply's letter would mean another option. Pass the questions as they were asked, with -T dataset_name."
            )
        return found

    def _candidates(self, record: Record, named: Sample | None) -> list[Sample]:
        """Content comes first, as the id may be another harness's."""
        asked = _plain(record.question)
        if record.question and asked in self._by_text:
            return self._by_text[asked]
        if named and _overlap(_plain(question_text(named.input)), asked):
            return [named]
        if named and _has_lost_characters(record.question, question_text(named.input)):
            raise DataError(f"{record.place}: saving has turned characters into ?. Save the original again as UTF-8.")
        if self._any_order and not named:  # a whole prompt, in another harness's words
            return max((own for text, own in self._by_text.items() if text in asked), key=_length, default=[])
        return []

    def _has_options(self, record: Record, sample: Sample) -> bool:
        """Whether any that the record lists are the sample's."""
        arranged = sorted if self._any_order else list
        return not (record.options and sample.choices) or arranged(_options(sample)) == arranged(_each(record.options))


def _length(samples: Sequence[Sample]) -> int:
    return len(question_text(samples[0].input))


def _with_order(record: Record, sample: Sample) -> Record:
    """The reply with the order in which it was shown the options, unless it means the same option in any."""
    options = list(_options(sample))
    if not isinstance(record.reply, Recorded):
        return record
    written = _plain(question_text(sample.input))
    if _listed_in(written, options) == options and _LETTERED.search(written):
        return _as_written(record, written)
    if not options:
        return record
    shown = _listed_in(_plain(record.prompt), options) or list(_each(record.options))
    if not shown:
        if _chosen(record.reply.text, options) != _chosen(record.reply.text, options[1:] + options[:1]):
            raise DataError(
                f"{record.place}: this task's options have no fixed order, so the reply's letter names none. Add the "
                "whole `prompt` to each row, or the options as they were shown, as `choices`."
            )
        shown = options
    order: list[int] = []
    for text in shown:
        order.append(next(place for place, own in enumerate(options) if own == text and place not in order))
    return replace(record, reply=record.reply._replace(order=tuple(order)))


def _as_written(record: Record, question: str) -> Record:
    """Options that are written into the question cannot be moved, so the reply must have been shown that order."""
    if question in _plain(record.prompt) or (record.options and _plain(lettered("", record.options)) in question):
        return record
    raise DataError(
        f"{record.place}: nothing shows that this reply saw the options in the task's order. Pass the questions as "
        "they were asked, with their options as columns A, B and so on, with -T dataset_name."
    )


def _chosen(reply: str, options: list[str]) -> str | None:
    letter = read_choice(reply, options)
    return letter and options[LETTERS.index(letter)]


def _listed_in(prompt: str, options: Sequence[str]) -> list[str]:
    """The options in the order in which a prompt letters them, or none if it does not letter each."""
    shown = []
    for letter in LETTERS[: len(options)]:
        matches = [
            (match.start(), len(text), text)
            for text in options
            for match in re.finditer(rf"(?<!\w){letter}[.):\]] ?{re.escape(text)}(?!\w)", prompt)
        ]
        shown += [max(matches)[2]] if matches else []
    return shown if sorted(shown) == sorted(options) else []


def _overlap(asked: str, written: str) -> bool:
    """A file may hold the whole prompt, or the question without the passage and options that the task adds to it."""
    return asked in written or written in asked


def _has_lost_characters(saved: str, text: str) -> bool:
    """Whether the file was saved in a code page that lacks some of them, which will have spoilt replies too."""
    first, second = (_plain(one).encode("ascii", errors="replace") for one in (saved, text))
    return first == second and saved.count("?") > text.count("?")


def _lists_other_options(record: Record, sample: Sample) -> bool:
    """Whether the prompt has options beside the question, and they are not the task's in the task's order."""
    before, _, after = _plain(record.prompt).partition(_plain(question_text(sample.input)))
    if not (before or after):
        return False
    options = [re.compile(rf"(?<!\w){re.escape(option)}(?!\w)") for option in _options(sample) if option]
    listing = after if any(option.search(after) for option in options) else f"{before} {after}"
    position = 0
    for option in options:
        if not (match := option.search(listing, position)):
            return bool(_LETTERED.search(listing)) or all(option.search(listing) for option in options)
        position = match.end()
    return False


def _bare_id(record: Record) -> str:
    """A batch needs a different id on every line, so a repeat is written ID#2. A dataframe turns 7 into 7.0."""
    return re.sub(r"#\d+$|(?<=\d)\.0$", "", record.id)


def _agrees(record: Record, sample: Sample) -> bool:
    """Whether its id, or else its subject, is that question's."""
    return str(sample.id) in (record.id, _bare_id(record)) if record.id else _in_subject(record, sample)


def _in_subject(record: Record, sample: Sample) -> bool:
    own = str((sample.metadata or {}).get("subject", ""))
    return not record.subject or record.subject.replace("_", " ").casefold() == own.replace("_", " ").casefold()


def _plain(text: str) -> str:
    """The same for two texts that differ only in spacing, or in a backslash that was once taken for an escape."""
    return " ".join(re.sub(r"\\[abfnrtv]|[\a\b]", " ", unicodedata.normalize("NFC", text)).split())


def _each(options: Iterable[str]) -> tuple[str, ...]:
    """Without what pads a list out at its end, which moves no option's letter."""
    kept = list(map(_plain, options))
    while kept and kept[-1] in ("", "N/A"):
        kept.pop()
    return tuple(kept)


def _options(sample: Sample) -> tuple[str, ...]:
    return _each(sample.choices or [])


def _pictured(sample: Sample) -> str:
    """What the question holds besides its words."""
    messages = [] if isinstance(sample.input, str) else sample.input
    return repr([part for message in messages for part in message.content_list if part.type != "text"])
