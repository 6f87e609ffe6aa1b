"""Variables, and the labels that name an answer: the left side of `f(x) = 3x`."""

import re
from collections.abc import Mapping

_GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|iota|kappa|lambda|mu|nu|xi|rho|sigma|tau|upsilon|phi|chi|psi|omega|"
    "ell|hbar|Delta|Theta|Lambda|Xi|Pi|Sigma|Phi|Psi|Omega"
)
_LETTER = rf"(?:[a-zA-Z]|\\(?:{_GREEK})(?![a-zA-Z]))"
SUBSCRIPT = r"_\{(?:[^{}]|\{[^{}]*\})*\}"
VARIABLE = rf"(?:{_LETTER}|\\(?:d?dot|bar|tilde) ?(?:\{{{_LETTER}\}}|{_LETTER}))'*(?: ?{SUBSCRIPT})?'*"
_D = r"(?:d|\\partial)(?:\^\{?\d\}?)? ?"
DERIVATIVE = (
    rf"\\frac\{{{_D}{VARIABLE}\}}\{{{_D}{VARIABLE}(?:\^\{{?\d\}}?)?\}}|(?<![a-zA-Z])d{VARIABLE} ?/ ?d{VARIABLE}"
)

_SYMBOL = re.compile(r"⟦[^⟧]*⟧|\\(?:mathbb|begin|end) ?\{\w+\}|\\[a-zA-Z]+|[a-zA-Z]")
_ARGUMENTS = r"(?<=[\w'⟧}]) ?[(\[]-?[^-+()\[\]]*[)\]]"
_DEFINITION = re.compile(rf"{VARIABLE} ?\(({_LETTER}(?: ?, ?{_LETTER})*) ?\)|{_LETTER}_\{{([i-n])\}}")
_INTEGRAL = re.compile(rf"([^_]*\\int{SUBSCRIPT} ?\^(?:\{{[^{{}}]*\}}|\\[a-zA-Z]+|\w))(.*d ?({_LETTER}))")
_DECORATION = re.compile(r"\\overline(?= ?\{[A-Z]{2})|m(?= ?\\angle)|\|(?=[A-Z]{2})|(?<=[A-Z]{2})\|")
_OPERATION = re.compile(r"[\^/:'+!]|\\(?:frac|sqrt|d?dot|(?:arc)?(?:sin|cos|tan)|cot|sec|csc|ln|log)|\|[a-z]")


def is_variable(text: str) -> bool:
    return bool(re.fullmatch(VARIABLE, text))


def letters(text: str) -> set[str]:
    """The letters that may stand for variables."""
    return {symbol for symbol in _SYMBOL.findall(text) if re.fullmatch(_LETTER, symbol)}


def is_constant(text: str) -> bool:
    return "⟦" not in text and letters(text) <= {"e", "i"} and bool(re.search(r"\d|\\pi", text))


def is_label(text: str) -> bool:
    r"""`f(x)`, `\angle ABC` and `a + b` name a quantity. `2x`, `xy` and `x + y` are sides of an equation."""
    if re.match(r"\\(?:lim|sum|prod|int|max|min)|[a-w](?: ?\+ ?[a-w])+$", text):
        return True
    outline = re.sub(rf"{DERIVATIVE}|{SUBSCRIPT}|⟦[^⟧]*⟧|m? ?\\angle ?\d?", "N", text)
    outline = re.sub(r"\\[a-zA-Z]+", "N", re.sub(_ARGUMENTS, "", outline))
    outline = re.sub(r"(?<=[A-Z]{2}|[A-Z]\|)\^\{?2\}?", "", outline)  # a squared length
    return bool(text) and not is_constant(text) and not re.search(r"[-+\d^]|[a-z] ?[a-z]", outline)


def same_label(first: str, second: str) -> bool:
    return _standard(first) == _standard(second)


def may_be_synonyms(first: str, second: str) -> bool:
    """`y` may be another name for `f(x)`, but not for `x` or `y'`: names of one form are told apart on purpose."""
    if _OPERATION.search(first + second) or _is_function_of(first, second) or _is_function_of(second, first):
        return False
    return _form(first) != _form(second)


def _is_function_of(label: str, name: str) -> bool:
    r"""`\phi(n)`, `a_n` and `\lfloor n \rfloor` are functions of `n`. `n_0`, `n(t)` and `\min n` are names for it."""
    bare = re.sub(r"⟦(?!(?:Re|Im|tr|det|rank|arg)⟧)[^⟧]*⟧|m? ?\\angle|\\m(?:in|ax)", "", label).strip()
    return name in letters(label) and not re.fullmatch(rf"{re.escape(name)} ?(?:{SUBSCRIPT})?(?:{_ARGUMENTS})?", bare)


def _standard(label: str) -> str:
    """One spelling of a segment or an angle, whichever end it is read from."""
    label = re.sub(r"[ {}]", "", _DECORATION.sub("", label).replace(r"\angle", "∠"))
    return re.sub("[A-Z]{2,}", lambda points: min(points[0], points[0][::-1]), label)


def _form(label: str) -> str:
    label = re.sub(_ARGUMENTS, "()", re.sub(SUBSCRIPT, "_", _DECORATION.sub("", label)))
    label = _SYMBOL.sub(lambda symbol: "word" if symbol[0].startswith("⟦") else "x", label)
    return "call" if "()" in label else re.sub(r"[ {}]", "", re.sub(r"\d+", "0", label))


def parameters(label: str) -> list[str]:
    """The dummy variables of `f(x, y)` or `a_n`."""
    match = _DEFINITION.fullmatch(label)
    return re.findall(_LETTER, match[1] or match[2]) if match else []


def without_integration_variable(text: str) -> str:
    """A definite integral with a fixed name for its dummy variable. Other text is unchanged."""
    match = _INTEGRAL.fullmatch(text)
    return f"{match[1]}{renamed(match[2], {match[3]: '□'})}" if match else text


def renamed(text: str, names: Mapping[str, str]) -> str | None:
    """The text with variables renamed, or None if a new name already means something else in it."""
    if letters(text) & (set(names.values()) - set(names)):
        return None
    spaced = {old: f"{new} " if new.startswith("\\") else new for old, new in names.items()}
    return _SYMBOL.sub(lambda symbol: spaced.get(symbol[0], symbol[0]), text)
