"""Read which option a piece of text opens or ends with, by letter or by its exact text."""

import re
import string
from collections.abc import Sequence
from typing import Final, NamedTuple

from .._languages import NATIVE_LETTERS
from .._statements import plain
from .cues import ADVERB, DISOWNED, FILLER, NATIVE_LETTER, NOT, OR, PARTICLE

UNDECIDED: Final = "?"  # a hedge or a refusal, which cancels earlier answers

# Not the start of a word, a formula, "D.C." or "C. S. Lewis".
_LETTER = re.compile(
    rf"[A-Za-z](?![A-Za-zà-ÿ\d+#°^_]|\(\d+,|['-]\w|\.[A-Za-z]\.|\. [A-Z]\. [A-Z][a-z]| ?[=+×] ?\w)|{NATIVE_LETTER}"
)
_LAST_LETTER = re.compile(rf"(?<![A-Za-z\d°'-])(?:[A-Z]|(?<!\S){NATIVE_LETTER})\)?(?:{FILLER}| \([^()]*\))?\Z")
_SIGN = "[-–±∓√<>≤≥≠]"  # before a digit, it is part of the value
_SKIPPED = re.compile(
    rf"\s+|\.\.\.|(?!{_SIGN}\d)[^\w.?]|(?!(?-i:A\b(?! [a-z])))(?P<word>{FILLER}|{ADVERB})", re.IGNORECASE
)
_REFUSAL = re.compile(
    rf"(?i)(?:none|neither|cannot|(?:null|n/a|unknown)(?! \w))\b|(?={PARTICLE}){PARTICLE}{{0,8}}{NOT}"
)
_CLOSING = r"[ \"'”»」】\]>⟧]*+"
_ENDING = re.compile(
    rf"{_CLOSING}(?:$|[.,:;](?![a-z\d])|[\n!?)(⟧。、।،&<|\\–—✅]|-\s|/\D|{OR}|(?<= )(?:because|since|as|and|are)\b)"
)
# Besides "or", any short word joins two letters, since "and" is short in every language.
_JOINER = re.compile(
    rf"\)?+{_CLOSING}(?: ?\([^()]{{2,80}}\))?"
    rf"(?:\.?,? ?\(?(?P<or>{OR}(?:(?: [a-z]+){{1,3}}(?= \(?[A-Z\d]))?|/|but it could also be)"
    rf"|,? ?(?:(?!{NOT})[^\sA-Z\d.,:;(。।–—-]){{1,3}}(?![a-z])|[,;]|(?=\([A-Z]\)|[A-Z][.)] )|(?<=^ )(?=[A-Z]\b))"
)
_JOINED = re.compile(rf"(?<![A-Za-z])[A-Z]\)?,? ?(?:{OR}|nor|and|[和、]) ?\(?\Z")


class Named(NamedTuple):
    letter: str
    rest: str  # the text on the far side of the option
    by_letter: bool = True

    @property
    def is_whole(self) -> bool:
        """Whether the option is neither part of a longer phrase nor the subject of a remark."""
        return bool(_ENDING.match(self.rest)) and not self.rest.startswith(") is ")


class Options:
    def __init__(self, choices: Sequence[str]) -> None:
        texts = [" ".join(plain(str(choice)).split()).rstrip(".") for choice in choices]
        self.texts = dict(zip(string.ascii_uppercase, texts, strict=False))
        self.window = max(map(len, texts), default=0) * 2 + 120
        self._spellings = {  # "- 3" is also written "-3"
            (letter, spelling) for letter, text in self.texts.items() for spelling in (text, re.sub("^- ", "-", text))
        }

    def read(self, text: str, *, mid_sentence: bool = False) -> Named | None:
        """The option that `text` opens with, unless it is then disowned. `UNDECIDED` for a list of options."""
        found = self._first(text[: 3 * self.window], mid_sentence)
        if not found or DISOWNED.match(found.rest):
            return None
        return found._replace(letter=UNDECIDED) if self._has_rival(found) else found

    def read_back(self, text: str) -> Named | None:
        """The option that `text` ends with. `UNDECIDED` if it ends a list of options."""
        text = text.rstrip("\"' ⟧.:")
        starts = [len(text) - len(option) for _, option in self._spellings if text.lower().endswith(option.lower())]
        starts = [n for n in starts if n < len(text) and not (n and re.match(rf"[\w.-]|{_SIGN}\d", text[n - 1 :]))]
        starts += [letter.start() for letter in _LAST_LETTER.finditer(text)]
        if not starts or not (found := self._first(text[min(starts) :], mid_sentence=True)):
            return None
        before = text[: min(starts)]
        return Named(UNDECIDED if _JOINED.search(before) else found.letter, before, found.by_letter)

    def by_text(self, text: str) -> tuple[str, str] | None:
        """The longest option whose text opens `text`, and what follows it."""
        text = text.replace("’", "'")
        matches = [
            (len(option), text.startswith(option), letter)
            for letter, option in self._spellings
            if option and text[: len(option)].lower() == option.lower() and _ENDING.match(text, len(option))
        ]
        if not matches:
            return None
        best = max(matches)
        tied = sum(match[:2] == best[:2] for match in matches) > 1
        return UNDECIDED if tied else best[2], text[best[0] :]

    def _has_rival(self, found: Named) -> bool:
        joiner = _JOINER.match(found.rest)
        rival = joiner and self._first(found.rest[joiner.end() :].partition("\n")[0], mid_sentence=True)
        if not joiner or not rival or rival.letter in (found.letter, UNDECIDED):
            return False
        listed = rival.is_whole or re.match(r" [A-Z](?![\w-])", rival.rest)
        return bool(joiner["or"] or (listed and rival.by_letter >= found.by_letter))

    def _first(self, text: str, mid_sentence: bool) -> Named | None:
        for _ in range(12):
            by_text = self.by_text(text)
            # Where an option's text is itself a letter, the letter means the label.
            if by_text and text.removesuffix(by_text[1]).strip("()").upper() not in self.texts:
                return Named(*by_text, by_letter=False)
            if by_letter := self._by_letter(text, mid_sentence):
                return by_letter
            if _REFUSAL.match(text):
                return Named(UNDECIDED, text, by_letter=False)
            if not (skipped := _SKIPPED.match(text)):
                break
            text, mid_sentence = text[skipped.end() :], bool(skipped["word"]) or (mid_sentence and skipped[0] == " ")
        return None

    def _by_letter(self, text: str, mid_sentence: bool) -> Named | None:
        match = _LETTER.match(text)
        # A letter just past the last option is still an answer, if a useless one.
        if not match or (letter := NATIVE_LETTERS.get(match[0], match[0].upper())) not in (*self.texts, *"ABCDEFGHIJ"):
            return None
        rest, option = text[match.end() :], self.texts.get(letter, "").lower()
        for after in (re.sub(r"^[.):\]]? ?", "", rest), re.sub(r"^[.):\]]? ?[-–—(] ?", "", rest)):
            if option and after.lower().startswith(option) and not re.match(r"\)\([A-Z]\)", rest):  # "(A)(D)" is a list
                return Named(letter, after[len(option) :])
        other = re.match(r"(?!\. .* .*\.)[.):] (.{2,}?)\.?(?:$|\n)", rest)  # a sentence of its own is no caption
        if other and other[1] in self.texts.values():
            return Named(UNDECIDED, rest[other.end(1) :])  # one option's letter on another's text
        may_be_word = re.match(r"[a-zI]" if mid_sentence else r"[a-zI]|A(?! [a-z]{1,2}\b)", text)
        return None if may_be_word and rest[:1].isascii() and not _ENDING.match(rest) else Named(letter, rest)
