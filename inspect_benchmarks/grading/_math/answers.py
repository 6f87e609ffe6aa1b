"""Read the shape of a maths answer: a value, a tuple or interval, a list, an equation or an inequality."""

import re
from dataclasses import replace
from itertools import pairwise

from .brackets import closing, inside, split
from .names import VARIABLE, is_constant, is_label, is_variable, letters
from .prose import is_doubtful, split_aside, split_declaration, split_qualifier, split_unit, without_commentary
from .shapes import (
    INFINITY,
    MINUS_INFINITY,
    Answer,
    Bound,
    Equation,
    Family,
    Inequality,
    Ordered,
    Restated,
    Scalar,
    Unordered,
    Words,
)

_COMMA = r"[,;] ?(?:⟦(?:and|or)⟧)?|⟦(?:and|or)⟧|\\cup(?![a-z])"
_RELATION = r"[=<>]|\\(?:le|ge|ne|in)(?![a-zA-Z])"
# Signs that deny or weaken what follows, and so must not be dropped with the left side of an equation.
_NOT_A_SIDE = re.compile(
    r"\\(?:not|neg|lnot|notin|nleq?|ngeq?|nless|ngtr|sim|lesssim|gtrsim|stackrel|overset)\b|[¬≮≯∉?]"
)
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)")
_MATRIX = re.compile(r"(?P<factor>-?[^-+&]*?)(?:\\cdot +)?\\begin\{([pb]?matrix)\}(?P<cells>.*)\\end\{\2\}")
_LINE = Ordered("()", (MINUS_INFINITY, INFINITY))
_REALS = r"\\mathbb ?\{?R\}?"
_PART_NUMBER = re.compile(r"\(\d\)(?:\d| (?!\\cdot|[(^/]))")  # "(1) 5" numbers a part; it is no product
_BASES = dict(zip(["two", "three", "four", "five", "six", "seven", "eight", "nine"], "23456789", strict=True))
_NUMERAL = re.compile(
    r"\(?⟦?(?P<digits>-?[\dA-Fa-f.]+)⟧?\)? ?(?:_\{\(?(?:\\word)?|\(?⟦(?:in )?base⟧? ?)(?P<base>\d\d?|[a-z]+)⟧?\)?\}?"
)


def readings(text: str) -> list[Answer]:
    """What normalised text can mean. `2,100` has two readings: a number, and a list of two."""
    if _PART_NUMBER.match(text):
        return [_words(text)]
    if family := _family(text):
        return [family]
    text = without_commentary(text)
    joined = _THOUSANDS.sub(lambda m: m[0].replace(",", ""), text)
    if joined == text or re.search(r"(?:^|[=,] ?)(?:[(\[]|\\\{)", text):
        return [shape(text)]
    return [shape(joined)] if re.search(r",0\d\d", text) else [shape(joined), shape(text)]


def qualifier(text: str) -> Answer:
    """The closing condition, as in `for x > 0`, that `readings` leaves out."""
    return shape(split_qualifier(text)[1])


def items_of(text: str) -> list[str]:
    """The text of each member of a list or a set."""
    return split(re.sub(r"^\\\{|\\\}$|(?<=\d),(?=\d{3})", "", text), _COMMA)[0]


def shape(text: str) -> Answer:
    """The shape of text that is already normalised."""
    text = text.strip()
    while text.startswith("{") and closing(text, 0) == len(text) - 1:
        text = text[1:-1].strip()
    parts, separators = split(text, _COMMA)
    if separators:
        return _list([shape(part) for part in parts], separators)
    text, restatement = split_aside(text)
    if restatement:
        return Restated((shape(text), shape(restatement)))
    text = _without_approximation(text)
    parts, separators = split(text, _RELATION)
    if separators:
        return _relation(parts, separators) or _words(text)
    return _set(text) or _plus_minus(text) or _ordered(text) or _numeral(text) or _scalar(text)


def _family(text: str) -> Family | None:
    text = (inside(text, 2) if text.startswith(r"\{") else None) or text
    if not (declared := split_declaration(text)):
        return None
    latex, parameter, domain = declared
    if parameter not in letters(latex) or re.search(r"[<>]|\\[lgn]e\b", latex) or is_variable(latex):
        return None  # the declaration narrows a range, and cannot be left out
    return Family(without_commentary(latex), parameter, domain)


def _without_approximation(text: str) -> str:
    r"""Keep the exact part of `\sqrt{2} \approx 1.41`. In `x \approx 1.41` there is none."""
    exact, *rest = split(text, r"\\approx")[0]
    return exact if rest and exact and not is_label(exact) and not is_doubtful("".join(rest)) else text


def _list(items: list[Answer], separators: list[str]) -> Answer:
    match items, separators:
        case [Inequality() as first, Inequality() as second], ["⟦and⟧"] if first.variable == second.variable:
            return Inequality(first.bounds + second.bounds, first.variable)
    joins = "".join(separators)
    flat = [member for item in items for member in _members(item, in_union=r"\cup" in joins)]
    return Unordered(tuple(flat), bare=True, in_sequence=len(flat) == len(items) and not re.search("or|cup", joins))


def _members(item: Answer, in_union: bool) -> tuple[Answer, ...]:
    r"""What an item adds to a list: `x = \pm 1` adds two."""
    value = item.value if isinstance(item, Equation) else item
    return value.items if isinstance(value, Unordered) and (value.bare or in_union) else (item,)


def _relation(sides: list[str], signs: list[str]) -> Answer | None:
    subject = " ".join(sides[:-1])
    if not all(sides) or is_doubtful(subject) or _NOT_A_SIDE.search(subject):
        return None
    if set(signs) <= {"=", r"\in"}:
        return _equation(sides, is_membership=signs[-1] != "=")
    if signs == [r"\ne"] and is_variable(sides[0]):
        return _all_but(_LINE, shape(sides[1]))
    if set(signs) <= {">", r"\ge"}:
        return _inequality(sides[::-1], [sign == ">" for sign in reversed(signs)])
    return _inequality(sides, [sign == "<" for sign in signs]) if set(signs) <= {"<", r"\le"} else None


def _equation(sides: list[str], is_membership: bool) -> Equation:
    if is_variable(sides[-1]) and is_constant(sides[0]):
        sides = sides[::-1]
    value = shape(sides[-1])
    if is_membership and isinstance(value, Ordered):
        value = replace(value, is_interval=True)
    return Equation(tuple(sides), value)


def _inequality(sides: list[str], strict: list[bool]) -> Answer | None:
    """Of sides in rising order."""
    if len(sides) == 2 and (size := re.fullmatch(r"\|([^|]+)\|", sides[0])):
        sides, strict = [f"-({sides[1]})", size[1].strip(), sides[1]], strict * 2
    values = [value for value in map(_scalar, sides) if isinstance(value, Scalar)]
    if len(values) < len(sides):
        return None
    bounds = (Bound(*pair, is_strict) for pair, is_strict in zip(pairwise(values), strict, strict=True))
    finite = tuple(bound for bound in bounds if bound.smaller != MINUS_INFINITY and bound.larger != INFINITY)
    return Inequality(finite, _confined(sides))


def _confined(sides: list[str]) -> str | None:
    """The variable that an inequality is about: the one that stands alone, or else the only one."""
    alone = list(filter(is_variable, sides[1:-1] or sides))
    candidates = alone or list(letters(" ".join(sides)) - {"e"})
    return candidates[0] if len(candidates) == 1 else None


def _all_but(interval: Ordered, point: Answer) -> Answer:
    left, right, (low, high) = interval.brackets[0], interval.brackets[1], interval.items
    return Unordered((Ordered(f"{left})", (low, point)), Ordered(f"({right}", (point, high))))


def _set(text: str) -> Answer | None:
    if re.fullmatch(r"\\emptyset|⟦(?:no (?:real )?solutions?|(?:the )?empty set)⟧", text, re.IGNORECASE):
        return Unordered(())
    if re.fullmatch(rf"{_REALS}|⟦[Aa]ll real(?:s| numbers)⟧", text):
        return _LINE
    if missing := re.fullmatch(r"(.+?) ?(?:\\setminus|-) ?\\\{([^,]*)\\\}", text):
        whole = shape(missing[1])
        return _all_but(whole, shape(missing[2])) if isinstance(whole, Ordered) and len(whole.items) == 2 else None
    content = inside(text, 2) if text.startswith(r"\{") else None
    return None if content is None else _braced_set(content)


def _braced_set(content: str) -> Answer:
    if condition := re.fullmatch(rf"({VARIABLE}) ?(?:\\in ?{_REALS})? ?[|:](.*)", content):
        return _anonymous(shape(condition[2]), condition[1])
    members = shape(content) if content else Unordered((), bare=True)
    return Unordered(members.items if isinstance(members, Unordered) and members.bare else (members,))


def _anonymous(condition: Answer, variable: str) -> Answer:
    """A set's condition as intervals, where it can be, since the name of its variable does not matter."""
    if isinstance(condition, Unordered):
        return Unordered(tuple(_anonymous(item, variable) for item in condition.items))
    if not isinstance(condition, Inequality):
        return condition
    lower = [bound for bound in condition.bounds if bound.larger.latex == variable]
    upper = [bound for bound in condition.bounds if bound.smaller.latex == variable]
    if len(lower) > 1 or len(upper) > 1 or len(lower + upper) != len(condition.bounds):
        return condition
    low, _, open_below = lower[0] if lower else (MINUS_INFINITY, None, True)
    _, high, open_above = upper[0] if upper else (None, INFINITY, True)
    return Ordered(("(" if open_below else "[") + (")" if open_above else "]"), (low, high), is_interval=True)


def _plus_minus(text: str) -> Answer | None:
    if not re.search(r"\\(?:pm|mp)(?![a-z])", text):
        return None
    cases = (text.replace(r"\pm", plus).replace(r"\mp", minus) for plus, minus in ("+-", "-+"))
    return Unordered(tuple(shape(case) for case in cases), bare=True)


def _ordered(text: str) -> Answer | None:
    if matrix := _MATRIX.fullmatch(text):
        return _matrix(matrix["cells"], matrix["factor"].strip())
    if len(terms := split(text, ":")[0]) > 2:  # a : b : c is no quotient
        return Ordered("ratio", tuple(map(shape, terms)))
    if not text.startswith(("(", "[")) or (content := inside(text, 1)) is None:
        return None
    items, separators = split(content, "[,;]")
    return Ordered(text[0] + text[-1], tuple(map(shape, items))) if separators else None


def _matrix(cells: str, factor: str) -> Answer:
    def entry(cell: str) -> Answer:
        return shape(rf"{'-1' if factor == '-' else factor}\cdot({cell})" if factor else cell)

    rows = [tuple(map(entry, row.split("&"))) for row in cells.split("\\\\") if row.strip()]
    if all(len(row) == 1 for row in rows):
        return Ordered("()", tuple(row[0] for row in rows))
    return Ordered("matrix", tuple(Ordered("()", row) for row in rows))


def _numeral(text: str) -> Answer | None:
    """Digits in a stated base. They are not converted, since the base is what such a question asks for."""
    if not (match := _NUMERAL.fullmatch(text)):
        return None
    digits, base = match["digits"].upper(), _BASES.get(match["base"], match["base"])
    if re.search("[A-F]", digits) and (len(digits) == 1 or base not in ("12", "16")):
        return None  # a variable, as in 2a_1
    return Scalar(digits) if base in ("10", "ten") else Words(f"{digits.lstrip('0')}_{base}")


def _scalar(text: str) -> Answer:
    if letter := re.fullmatch(r"\(?⟦([a-zA-Z])⟧\)?", text):
        return Scalar(letter[1])
    value, unit = split_unit(text)
    return _words(text) if "⟦" in value or not value else Scalar(value.removeprefix("+").strip(), unit)


def _words(text: str) -> Words:
    return Words(re.sub(r"⟦([^⟧]*)⟧", lambda m: m[1].lower(), text).replace(" ", ""))
