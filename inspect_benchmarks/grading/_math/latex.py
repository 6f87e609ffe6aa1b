"""Rewrite the many spellings of a maths answer into one. Prose comes out marked as ⟦words⟧."""

import re
import unicodedata
from collections.abc import Callable

from .brackets import closing
from .units import is_unit

FUNCTIONS = "arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp|gcd|lcm|max|min|mod"

_SYMBOLS = str.maketrans(
    dict.fromkeys("−–‐‑", "-")
    | dict.fromkeys("×·⋅∙∗", r"\cdot ")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("°º", r"^\circ ")
    | dict.fromkeys("≤⩽≦", r"\le ")
    | dict.fromkeys("≥⩾≧", r"\ge ")
    | dict.fromkeys("⟦⟧\u200b", "")
    | {"√": r"\sqrt ", "∛": r"\sqrt[3]", "∜": r"\sqrt[4]", "π": r"\pi ", "∞": r"\infty ", "≠": r"\ne "}
    | {"≈": r"\approx ", "±": r"\pm ", "∓": r"\mp ", "∪": r"\cup ", "∈": r"\in ", "∅": r"\emptyset "}
    | {"⌊": r"\lfloor ", "⌋": r"\rfloor ", "⌈": r"\lceil ", "⌉": r"\rceil ", "ℝ": r"\mathbb{R}"}
    | {"⟨": "(", "⟩": ")", "’": "'", "′": "'", "∖": r"\setminus ", "∠": r"\angle ", "△": r"\triangle "}
    | {"ℤ": r"\mathbb{Z}", "ℕ": r"\mathbb{N}", "ℏ": r"\hbar ", "∂": r"\partial "}
)
_SYNONYMS = {
    **dict.fromkeys(["dfrac", "tfrac", "cfrac", "nicefrac"], r"\frac"),
    **dict.fromkeys(["dbinom", "tbinom"], r"\binom"),
    **dict.fromkeys(["times", "ast"], r"\cdot "),
    **dict.fromkeys(["leq", "leqslant"], r"\le "),
    **dict.fromkeys(["geq", "geqslant"], r"\ge "),
    **dict.fromkeys(["vert", "lvert", "rvert", "mid"], "|"),
    **dict.fromkeys(["quad", "qquad", "enspace", "thinspace", ",", ";", ":", " ", "\n"], " "),
    **dict.fromkeys(["displaystyle", "textstyle", "limits", "bf", "rm", "it", "large", "Large"], ""),
    **dict.fromkeys(["left", "right", "middle", "(", ")", "[", "]"], ""),
    **{size + side: "" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r", "m")},
    **{"neq": r"\ne ", "lt": "<", "gt": ">", "div": "/", "varnothing": r"\emptyset ", "bmod": r"\mod "},
    **{"lbrace": r"\{", "rbrace": r"\}", "lbrack": "[", "rbrack": "]", "langle": "(", "rangle": ")"},
    **{"degree": r"^\circ ", "lor": " or ", "vee": " or ", "land": " and ", "wedge": " and "},
    **{"simeq": r"\approx ", "coloneqq": "=", "forall": " for all ", "backslash": r"\setminus "},
    **{"varphi": r"\phi ", "varepsilon": r"\epsilon ", "vartheta": r"\theta ", "measuredangle": r"\angle "},
    **{"AA": "Å", "textmu": r"\mu ", "textdegree": r"^\circ ", "pounds": "£", "euro": "€", "colon": ":"},
}
_STYLE = re.compile(
    r"\\(?:boxed|fbox|framebox|mathbf|mathit|mathsf|mathtt|boldsymbol|bm|underline|textcolor\{\w+\})\s*(?=\{)"
)
_TEXT = re.compile(r"\\(?:text(?:bf|it|rm|sf|tt|normal|up)?|mbox|mathrm|operatorname|emph)\s*(?=\{)")
# A short word may also be a product, as in e^{-at} or km + 1, so its neighbours decide.
_WORD = (
    r"[a-zA-Z]{4,}|Å"
    r"|(?<![-+^_{/])\b(?:and|or|not|no|the|is|are|all|for|any|if|yes)\b(?![}^_])"
    r"|(?<![-+^_{/=])(?<![-+=] )\bat(?= [\w⟦])"
    r"|(?:(?<=[\d}⟧] )|(?<=pi )|(?<=⟧/))(?:cm|km|mm|kg|ml|mL|ft|sq|mph|deg|rad|day|[kMG]?(?:eV|Hz)|kJ|mol|atm)\b"
)
_BARE_WORD = re.compile(rf"⟦[^⟧]*⟧|\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|({_WORD})")
_WORD_SUBSCRIPT = re.compile(
    r"(?<!\\log)_ ?(?:\{ ?(?:\\(?:text|mathrm|rm) ?\{ ?(\w+) ?\}|\\(max|min)|([a-zA-Z](?: ?[a-zA-Z])+)) ?\}"
    r"|\\(?:text|mathrm) ?\{ ?(\w+) ?\}|\\?(max|min)\b)"
)
_SCIENTIFIC = re.compile(r"(^|= ?)(-?\d+(?:\.\d+)?)(?:[eE](\d+|[-+]\d\d+|-\d)| x 10\^\{?(-?\d+)\}?)(?=$| ?⟦| \w)")
_CALLS = [
    (re.compile(re.escape(typed) + r" *(?=\()"), before, after)
    for typed, before, after in (
        ("^", "^{", "}"),
        (r"\sqrt", r"\sqrt{", "}"),
        (r"\sqrt[3]", r"\sqrt[3]{", "}"),
        (r"\sqrt[4]", r"\sqrt[4]{", "}"),
        (r"\floor", r"\lfloor ", r"\rfloor "),
        (r"\ceil", r"\lceil ", r"\rceil "),
    )
]
_ARGUMENT = re.compile(r"\s*(\\[a-zA-Z]+|\w)")
_MIXED = re.compile(r"(?<![\d.^_])(\d{1,99}) ?\\frac\{(\d{1,99})\}\{(\d{1,99})\}")
_REPEATING = re.compile(r"(?<![\d.])(\d{0,99})\.(\d{0,99})\\(?:overline|bar|dot) ?(?:\{(\d{1,99})\}|(\d))")


def normalise(text: str) -> str:
    text = _from_synonyms(_from_unicode(text))
    text = _rewrite_groups(text, _STYLE, " ", " ")
    text = _mark_prose(_standard_subscripts(" ".join(text.replace("~", " ").split())))
    text = _join_digit_groups(" ".join(text.split()))
    text = _from_ascii(text.strip("* ").replace(r"\!", ""))
    text = _brace_arguments(_from_infix(text))
    text = _REPEATING.sub(_repeating_decimal, _MIXED.sub(_mixed_number, text))
    return re.sub(r"(?<!\.) ?[.,;]$", "", text.strip()).strip()


def _from_unicode(text: str) -> str:
    if text.isascii():
        return text
    # NFKC alone would turn 1024² into 10242 and 2½ into 21⁄2.
    text = re.sub("[⁰¹²³⁴-⁹⁺⁻ⁿ]+", r"^{\g<0>}", text)
    text = re.sub("[₀-₉]+", r"_{\g<0>}", text)
    text = re.sub("[¼-¾⅐-⅞]", lambda m: rf"\frac{{{_nfkc(m[0]).replace('⁄', '}{')}}}", text)
    text = _nfkc(text.translate(_SYMBOLS)).translate(_SYMBOLS)
    return re.sub("[α-ωΓΔΘΛΞΠΣΦΨΩ]", _greek_command, text)


def _greek_command(letter: re.Match[str]) -> str:
    name = unicodedata.name(letter[0]).split()[-1].replace("LAMDA", "LAMBDA")
    return f"\\{name.title() if letter[0].isupper() else name.lower()} "


def _from_synonyms(text: str) -> str:
    text = re.sub(r"\\not ?=|=/=", r"\\ne ", text)
    text = re.sub(r"(?<=\\\\)\[-?[\d.]+(?:pt|e[xm]|[mc]m)\]", "", text)  # extra space between rows
    text = re.sub(r"\^ ?\{((?: ?\\prime)+) ?\}|\^ ?\\prime", lambda m: "'" * m[0].count("prime"), text)
    text = re.sub(r"\\mathring ?\{A\}|\\overset\{\\circ\}\{A\}", "Å", text)
    text = re.sub(r"\b([ap])\.m\.", r"\1m", text)
    text = re.sub(r"(?<=\d)\^\{\\(?:text|mathrm)\{(?:st|nd|rd|th)\}\}", "", text)
    text = re.sub(r"\bi\. ?e\.", " that is ", re.sub(r"\be\. ?g\.", " for example ", text))
    text = re.sub(r"\\(?:left|right)\.|\\color\{\w+\}|\\hspace\*?\{[^{}]*\}|(?<!\\)\$", "", text)
    return re.sub(r"\\([a-zA-Z]+|.)", lambda m: _SYNONYMS.get(m[1], m[0]), text, flags=re.DOTALL)


def _nfkc(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def _rewrite_groups(
    text: str,
    command: re.Pattern[str],
    before: str = "",
    after: str = "",
    rewrite: Callable[[str], str] = str,
) -> str:
    """Replace each `command` and the group after it, innermost first."""
    for match in reversed(list(command.finditer(text))):
        if (end := closing(text, match.end())) is not None:
            content = rewrite(text[match.end() + 1 : end])
            text = text[: match.start()] + before + content + after + text[end + 1 :]
    return text


def _standard_subscripts(text: str) -> str:
    r"""Brace every subscript. A word becomes a command, `v_{\wordmax}`, so that it is neither prose nor a product."""

    def braced(match: re.Match[str]) -> str:
        word = match[match.lastindex or 0].replace(" ", "")
        return rf"_{{\word{word}}}" if len(word) > 1 and word.isalpha() else f"_{{{word}}}"

    return re.sub(r" ?_ ?(\d+|[a-zA-Z]|\\[a-zA-Z]+)", r"_{\1}", _WORD_SUBSCRIPT.sub(braced, text))


def _mark_prose(text: str) -> str:
    text = re.sub(r"\\mathrm\s*\{\s*([eiπ])\s*\}|\\text\{([ei])\}", r" \1\2", text)
    text = _rewrite_groups(text, _TEXT, rewrite=_text_content)
    text = re.sub(
        rf"⟦[^⟧]*⟧|(?<![\\a-zA-Z])({FUNCTIONS}|sqrt|pi|floor|ceil)(?![a-zA-Z])",
        lambda m: f"\\{m[1]} " if m[1] else m[0],
        text,
    )
    text = _BARE_WORD.sub(lambda m: f"⟦{m[1]}⟧" if m[1] and m[1] not in "abcdefgh wxyz pqrs" else m[0], text)
    return re.sub(r"⟧\s*⟦", " ", text)


def _text_content(content: str) -> str:
    content = content.replace("⟦", "").replace("⟧", "")
    if re.fullmatch("gcd|lcm|floor|ceil|log|ln|exp", content):
        return f"\\{content} "
    if re.fullmatch(r"\s*[a-fi-kn-rt-z]\s*", content):  # a letter that is no unit, as in 2\mathrm{n}
        return content
    if re.fullmatch(r"\s*[a-zA-Z][a-zA-Z\s/'-]*\.?\s*", content) or is_unit(content):
        return f"⟦{content.strip().rstrip('.')}⟧"
    if (quantity := re.fullmatch(r"(\s*-?[\d.,]+ )(\D.*)", content)) and is_unit(quantity[2]):
        return f"{quantity[1]}⟦{quantity[2].strip()}⟧"
    # Among digits and signs a lone letter is a variable, as in \text{x = 5}.
    return re.sub(r"(?<![\\a-zA-Z])(?:[a-zA-Z][a-zA-Z']+|(?<=\d )[mgsL]\b)", r"⟦\g<0>⟧", content)


def _join_digit_groups(text: str) -> str:
    """Join groups of three digits. A bare comma is left, as it may also separate a list."""
    separator = r" ?\{,\} ?|,\\! ?| "
    return re.sub(
        rf"(?<![\d.^_])(?<!\\frac)(?<!\\frac )\d{{1,3}}(?:(?:{separator})\d{{3}}(?!\d))+",
        lambda m: re.sub(r"\D", "", m[0]),
        text,
    )


def _from_ascii(text: str) -> str:
    for typed, latex in (("**", "^"), ("*", r"\cdot "), ("<=", r"\le "), (">=", r"\ge "), (":=", "=")):
        text = text.replace(typed, latex)
    text = text.replace(" != ", r" \ne ").replace("+/-", r"\pm ")
    text = re.sub(r"\^ ?\{ ?\\circ ?\}|\^ ?\\circ", "°", re.sub(r"\\?%", "%", text))
    text = _SCIENTIFIC.sub(r"\1\2\\cdot 10^{\3\4}", text)
    for call, before, after in _CALLS:
        text = _rewrite_groups(text, call, before, after)
    return re.sub(r"\^ ?(-[\d.]+|-[a-zA-Z])", r"^{\1}", text)


def _from_infix(text: str) -> str:
    r"""Write `{a \over b}` as `\frac{a}{b}`, and `\choose` likewise."""
    for start in reversed([0, *(match.end() for match in re.finditer(r"(?<!\\)\{", text))]):
        if not re.search(r"\\(?:over|choose)(?![a-z])", text):
            break
        end = (closing(text, start - 1) or start) if start else len(text)
        if parts := re.fullmatch(r"(.*?)\\(over|choose)(?![a-z])(.*)", text[start:end]):
            command = r"\frac" if parts[2] == "over" else r"\binom"
            text = f"{text[:start]}{command}{{{parts[1]}}}{{{parts[3]}}}{text[end:]}"
    return text


def _brace_arguments(text: str) -> str:
    r"""Write `\frac12` as `\frac{1}{2}` and `\sqrt12` as `\sqrt{12}`."""
    text = re.sub(r"(\\sqrt(?:\[\w+\])?) *(\d+(?:\.\d+)?|[a-zA-Z]|\\pi)", r"\1{\2}", text)
    for match in reversed(list(re.finditer(r"\\(?:frac|binom)", text))):
        position = match.end()
        for _ in range(2):
            head, rest = text[:position], text[position:].lstrip()
            if bare := _ARGUMENT.match(rest):
                rest = f"{{{bare[1]}}}{rest[bare.end() :]}"
            text = head + rest
            if not rest.startswith("{") or (end := closing(text, position)) is None:
                break
            position = end + 1
    return re.sub(r"(?<=\{) | (?=\})", "", text)


def _mixed_number(match: re.Match[str]) -> str:
    whole, numerator, denominator = map(int, match.groups())
    if numerator >= denominator:
        return match[0]
    return rf"\frac{{{whole * denominator + numerator}}}{{{denominator}}}"


def _repeating_decimal(match: re.Match[str]) -> str:
    whole, fixed, period = match[1], match[2], match[3] or match[4]
    numerator = int(whole + fixed + period) - int(whole + fixed or "0")
    return rf"\frac{{{numerator}}}{{{'9' * len(period)}{'0' * len(fixed)}}}"
