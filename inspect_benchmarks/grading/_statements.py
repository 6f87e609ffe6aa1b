"""Labelled statements such as `VERDICT: 7`, with the quoted and the echoed ones left out."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_MARKUP = re.compile(
    r"\\(?:text\w{0,6}|math(?:rm|bf|it|sf|tt)|boxed|fbox|mbox)\s?(?=\{)|\\[()\[\],;!]|\\(?=[ %])"
    r"|</?(?:b|i|u|em|strong|code|p|span)>|(?<![^\W_])_{1,3}|_{1,3}(?![^\W_])|[*`${}\r\u200b]"
)
_REPORTED = re.compile(
    r"\b(?:either|or(?=\W*$)|wr[io]tes?|written|says?|said|stat(?:es|ed)|claim(?:s|ed|ing)?|reads|"
    r"end(?:s|ed|ing)? (?:with|in)|"
    r"includ(?:es|ed)|contains?|append(?:s|ed)|insert(?:s|ed)|quot(?:es|ed|ing)|format|template|example|"
    r"instruct\w+|asked|asks|told|like|such as|if|unless|otherwise|would have|its own|their own)\b|e\.g",
    re.IGNORECASE,
)
_OWN_VOICE = re.compile(r"(?:\b(?:so|thus|therefore|hence|but|my|final|I)\b)(?:(?!\bif\b)[\w ,]){0,24}$", re.I)
_SOMEONE_ELSE = re.compile(r"\b(?:attempt|response|student|candidate|model|it|they|example)\b", re.IGNORECASE)
_CONTEXT = 200


class Statement(NamedTuple):
    label: re.Match[str]
    value: str  # the rest of the line, or the next line where the label stands alone


def plain(text: str) -> str:
    """Text without Markdown, LaTeX wrappers or full-width forms."""
    text = re.sub(r"\\[dt]?frac\{([\w.]{1,20})\}\{([\w.]{1,20})\}", r"\1/\2", unicodedata.normalize("NFKC", text))
    return _MARKUP.sub("", text).replace("’", "'").replace("−", "-")


def statements(text: str, label: re.Pattern[str]) -> Iterator[Statement]:
    """The writer's own statements in plain `text`, last first.

    A block quote is someone else's words, unless it is a closing line of emphasis and there is no other statement.
    """
    found = False
    for statement in _unquoted(text, label):
        found = True
        yield statement
    introduction, _, closing = text.rstrip().rpartition("\n")
    if not found and closing.lstrip().startswith(">") and not leads_to_quotation(introduction):
        yield from _unquoted(closing, label)


def leads_to_quotation(text: str) -> bool:
    """Whether what follows plain `text` may be someone else's words."""
    line = text.rstrip().rpartition("\n")[2].strip()
    introduces = line.endswith(":") and not re.search(r"\bmy\b", line, re.IGNORECASE)
    return introduces or line.startswith(">") or bool(_REPORTED.search(line))


def _unquoted(text: str, label: re.Pattern[str]) -> Iterator[Statement]:
    for match in reversed(list(label.finditer(text))):
        before = text[max(0, match.start() - _CONTEXT) : match.start()]
        after = text[match.end() : match.end() + _CONTEXT]
        if not is_quoted(before + match[0], after, len(before)) and not _is_reported(before):
            yield Statement(match, after.strip().partition("\n")[0].strip())


def is_quoted(through_label: str, after: str, label_start: int) -> bool:
    line = through_label[through_label.rfind("\n", 0, label_start) + 1 :]
    rest = after.partition("\n")[0]
    if line.count('"') % 2 and '"' in rest:
        return True
    if line.rfind("“") > line.rfind("”"):
        return True
    single = re.findall(r"(?<!\w)['‘](?=\w)|(?<=\w)'(?!\w)", line)
    return len(single) % 2 == 1 and bool(re.search(r"'(?!\w)", rest))


def _is_reported(before: str) -> bool:
    """Whether the sentence so far attributes what follows to someone else, or to a format."""
    previous, _, line = before.rpartition("\n")
    if line.strip(" >\t#-"):
        sentence = re.split(r"(?<!e\.g)[.!?;]\s", line)[-1]
        return bool(_REPORTED.search(sentence)) and not _OWN_VOICE.search(sentence)
    introduction = re.split(r"[.!?]\s|\n", previous.rstrip())[-1]
    if ">" in line:
        return bool(previous.strip())  # a block quote
    return introduction.endswith(":") and bool(_SOMEONE_ELSE.search(introduction) and _REPORTED.search(introduction))
