"""Whether a query quotes the question, and whether a result holds a copy of it."""

import re
from collections.abc import Callable, Iterator, Sequence

from ._text import unescaped
from ._urls import decoded

QUOTES, REPEATS = "quotes the question", "repeats the question"  # the rules' names in the log

# The shortest span that counts, and the shortest question that counts when it is there whole.
QUERY_WORDS, WHOLE_QUERY_WORDS = 8, 4
COPY_LETTERS, WHOLE_COPY_LETTERS = 60, 40
LETTERS_OF_A_WORD = 6  # at most, so that a long name or a gene's sequence is no span by itself

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no space between words
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
# An HTML tag, a Markdown link's target or a LaTeX command.
_MARKUP = re.compile(r"</?[a-z]+>|\]\(http[^\s()]*(?:\([^\s()]*\)[^\s()]*)?\)|\\[a-zA-Z]+")
_URL = re.compile(r"https?://\S+")
_OPTIONS = re.compile(r"\n\s*(?:Answer Choices:|\(?A[.)] )")
_QUOTATION = re.compile(r"""“[^”]*”|«[^»]*»|「[^」]*」|(?<![^\s(])(?:"[^"]*"|['‘]\w.*?['’](?!\w))""")

Length = Callable[[str], float]


def quoted_span(query: str, question: str) -> str | None:
    """The words of the question that a query quotes, if they are too many."""
    spans = [*_whole(question, _as_words, WHOLE_QUERY_WORDS), *_spans(question, _as_words, QUERY_WORDS)]
    return _first_in(query, spans)


def copied_span(text: str, question: str) -> str | None:
    """The words of the question that a result repeats, if they are more than a common phrase.

    A passage that the question itself quotes has an honest source, so only a copy of the whole question counts there.
    """
    spans = _whole(question, _as_letters, WHOLE_COPY_LETTERS)
    spans += [span for part in _QUOTATION.split(question) for span in _spans(part, _as_letters, COPY_LETTERS)]
    return _first_in(text, spans)


def _first_in(text: str, spans: Sequence[str]) -> str | None:
    plain = f" {' '.join(_words(text))} " if spans else ""
    return next((span for span in spans if f" {span} " in plain), None)


def _whole(question: str, length: Length, least: float) -> list[str]:
    """The question without its options, unless that is too short."""
    stem = _OPTIONS.split(question)[0]
    return [" ".join(_words(stem))] if sum(map(length, _words(_URL.sub(" ", stem)))) >= least else []


def _spans(question: str, length: Length, least: float) -> Iterator[str]:
    """From each word, the shortest run that is long enough. A URL in the question is there to be used."""
    for words in map(_words, _URL.split(question)):
        start, total = 0, 0.0
        for end, word in enumerate(words, 1):
            total += length(word)
            while total >= least:
                yield " ".join(words[start:end])
                total -= length(words[start])
                start += 1


def _words(text: str) -> list[str]:
    return _WORD.findall(decoded(_MARKUP.sub(" ", unescaped(text))))


def _as_words(word: str) -> float:
    return 0.5 if re.match(f"[{_UNSPACED}]", word) else 1


def _as_letters(word: str) -> float:
    """In bytes, so that a Chinese character counts as three letters."""
    return min(len(word.encode()), LETTERS_OF_A_WORD)
