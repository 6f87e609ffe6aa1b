"""Units of measurement: one standard form for their many spellings."""

import re
from collections import Counter
from typing import NamedTuple

_PREFIXES = {"": "", "p": "pico", "n": "nano", "μ": "micro", "m": "milli", "c": "centi", "d": "deci", "k": "kilo"}
_PREFIXES |= {"M": "mega", "G": "giga", "T": "tera"}
_METRIC = {
    **{"m": "meter metre", "g": "gram", "s": "second sec", "L": "liter litre", "mol": "mole", "M": "molar"},
    **{"N": "newton", "J": "joule", "W": "watt", "Pa": "pascal", "Hz": "hertz", "K": "kelvin", "pc": "parsec"},
    **{"V": "volt", "A": "ampere amp", "Ω": "ohm", "C": "coulomb", "F": "farad", "H": "henry", "T": "tesla"},
    **{"eV": "electronvolt", "cal": "calorie", "Wh": "watthour", "rad": "radian", "bar": "bar"},
}
_OTHER = {
    **{"°": "degree deg", "%": "percent", "$": "dollar usd", "¢": "cent", "€": "euro", "£": "gbp", "¥": "yen yuan"},
    **{"in": "inch inches", "ft": "foot feet", "yd": "yard", "mi": "mile", "Å": "angstrom", "ly": "lightyear"},
    **{"min": "minute min", "h": "hour hr", "day": "day", "week": "week", "month": "month", "yr": "year yr"},
    **{"lb": "pound lb", "oz": "ounce", "gal": "gallon", "erg": "erg", "atm": "atmosphere", "dB": "decibel"},
}
_SYMBOLS = {prefix + symbol for prefix in _PREFIXES for symbol in _METRIC} | set(_OTHER)
_NAMES = {name: symbol for symbol, names in _OTHER.items() for name in names.split()} | {
    long + name: short + symbol
    for short, long in _PREFIXES.items()
    for symbol, names in _METRIC.items()
    for name in names.split()
}
_SPELLINGS = {
    r"\\mu\W*": "μ",
    r"(?:(?<=[kM])\W*)?\\Omega": "Ω",
    r"\\cdot|\bunits?\b|\bin (?!per)(?=[a-z]{3})": " ",
    r"\bmph\b": "mi/h",
    r"\bkph\b": "km/h",
    r"\b(m?)l\b": r"\1L",
    r"\b(electron|light|watt)[ -](?=volt|year|hour)": r"\1",
    r"(?:°|\^\{?\\circ\W?|degrees?)\W*(?:C|[Cc]elsius)\b": "° centigrade",
    r"(?:°|\^\{?\\circ\W?|degrees?)\W*F\b": "° fahrenheit",
    r"\\frac\{(.*?)\}\{": r"\1/",
}
_POWERS = {"square": 2, "sq": 2, "squared": 2, "cubic": 3, "cubed": 3}
_FACTOR = re.compile(
    r"(?P<per>/|\bper\b)|(?:(?P<before>square|sq|cubic)\b\W*)?(?P<word>[^\W\d_]+|[°%$¢€£¥])"
    r"(?:⟧? ?\^ ?\{?(?P<power>-?\d)| (?P<after>squared|cubed)\b)?"
)


class Unit(NamedTuple):
    symbols: str = ""  # of the units that we know, with their powers: "m s^-2"
    nouns: frozenset[str] = frozenset()  # any other words: "apple", "east"

    def fits(self, other: "Unit") -> bool:
        """A unit or a noun may be left out, but not changed."""
        nouns_fit = self.nouns <= other.nouns or other.nouns <= self.nouns
        return Unit() in (self, other) or (self.symbols == other.symbols and nouns_fit)


def read_unit(text: str) -> Unit:
    for spelling, standard in _SPELLINGS.items():
        text = re.sub(spelling, standard, text)
    powers: Counter[str] = Counter()
    nouns, sign = set(), 1
    for factor in _FACTOR.finditer(text):
        if factor["per"]:
            sign = -1
        elif symbol := _symbol(factor["word"]):
            powers[symbol] += sign * _power(factor)
        elif factor["word"] not in _POWERS:
            nouns.add(factor["word"].lower().removesuffix("s"))
    if "%" in powers:  # "per year" does not make it another unit
        return Unit("%", frozenset(nouns))
    symbols = (symbol if power == 1 else f"{symbol}^{power}" for symbol, power in sorted(powers.items()))
    return Unit(" ".join(symbols), frozenset(nouns))


def is_unit(text: str) -> bool:
    """Whether the text is known units and nothing else."""
    if not re.fullmatch(r"(?:[^\W\d_]|[ /()\\]|\^ ?(?:-?\d|\{-?\d\}))+", text):
        return False
    unit = read_unit(text)
    return bool(unit.symbols) and unit.nouns <= {"centigrade", "fahrenheit"}


def _symbol(word: str) -> str | None:
    """Case matters in a symbol (mW, MW) but not in a name."""
    return word if word in _SYMBOLS else _NAMES.get(word.lower()) or _NAMES.get(word.lower().removesuffix("s"))


def _power(factor: re.Match[str]) -> int:
    return int(factor["power"] or _POWERS.get(factor["before"] or factor["after"], 1))
