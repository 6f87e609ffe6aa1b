"""Compare two answers by their shapes."""

import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from .answers import shape
from .names import (
    VARIABLE,
    is_constant,
    is_label,
    is_variable,
    letters,
    may_be_synonyms,
    parameters,
    renamed,
    same_label,
)
from .quantities import ask_worker, same_quantity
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
)

T = TypeVar("T")
_ARBITRARY_CONSTANTS = set("cCkK")


def same_answer(wanted: Answer, given: Answer) -> bool:
    if wanted == given:
        return True
    match wanted, given:
        case _, Restated():
            return all(same_answer(wanted, form) for form in given.forms)
        case Restated(), _:
            return any(same_answer(form, given) for form in wanted.forms)
        case (Family(), _) | (_, Family()):
            return _same_family(wanted, given)
        case Equation(), Equation():
            return _same_equation(wanted, given)
        case _, Equation():
            return _gives_value(wanted, given)
        case Equation(), _:
            return _is_value_of(wanted, given)
        case (Unordered(), _) | (_, Unordered()):
            return _same_collection(wanted, given)
        case (Inequality(), _) | (_, Inequality()):
            return _same_bounds(_bounds(wanted, given), _bounds(given, wanted))
        case Ordered(), Ordered():
            return wanted.brackets == given.brackets and _same_sequence(wanted.items, given.items)
        case Scalar(), Scalar():
            return same_quantity(wanted, given)
    return False


def conditions_differ(wanted: Answer, given: Answer) -> bool:
    """Whether two qualifiers, as in `for x > 0` and `for x < 0`, say different things of one variable."""
    match wanted, given:
        case Equation(), Equation() if wanted.left == given.left:
            return not same_answer(wanted, given)
        case Inequality(), Inequality() if wanted.variable == given.variable:
            return not same_answer(wanted, given)
    return False


def _same_family(wanted: Answer, given: Answer) -> bool:
    """The dummy variable may have another name, and its domain may be left out but not changed."""
    if isinstance(wanted, Family) and isinstance(given, Family):
        latex = renamed(given.latex, {given.parameter: wanted.parameter})
        return wanted.domain == given.domain and latex is not None and same_answer(shape(wanted.latex), shape(latex))
    return same_answer(*(shape(side.latex) if isinstance(side, Family) else side for side in (wanted, given)))


def _gives_value(wanted: Answer, given: Equation) -> bool:
    if isinstance(wanted, Unordered | Ordered) and (assignments := _assignments(given)):
        return same_answer(wanted, assignments)
    return same_answer(wanted, _labelled(given))


def _is_value_of(wanted: Equation, given: Answer) -> bool:
    if isinstance(given, Unordered | Ordered) and (assignments := _assignments(wanted)):
        return same_answer(assignments, given)
    if isinstance(given, Unordered) and isinstance(wanted.value, Scalar):
        return _same_members([wanted], given.items)
    return any(same_answer(value, given) for value in _stated_values(wanted))


def _stated_values(target: Equation) -> list[Answer]:
    r"""What a target such as `x = \frac{1}{2} = 0.5` says the answer is. `x^2 + y^2 = 1` states no value."""
    steps = [shape(side) for side in target.sides[:-1] if is_constant(side) and is_constant(target.right)]
    return [_labelled(target), *steps] if steps or is_label(target.left) else []


def _assignments(chain: Equation) -> Unordered | None:
    """`x = y = 1` as `x = 1, y = 1`."""
    names = chain.sides[:-1]
    if len(names) < 2 or not all(map(is_variable, names)):
        return None
    return Unordered(tuple(Equation((name, chain.right), chain.value) for name in names), bare=True, in_sequence=True)


def _labelled(equation: Equation) -> Answer:
    """The right side, with `(a, b) = (5, 12)` handing each name to its item."""
    names, value = re.findall(VARIABLE, equation.left), equation.value
    if isinstance(value, Ordered) and equation.left.startswith("(") and len(names) == len(value.items):
        items = (Equation((name, ""), item) for name, item in zip(names, value.items, strict=True))
        return Ordered(value.brackets, tuple(items))
    return value


def _same_equation(wanted: Equation, given: Equation) -> bool:
    if assignments := _assignments(wanted):
        return same_answer(assignments, _assignments(given) or _labelled(given))
    is_calculation = given.left != given.right and is_constant(given.left) and is_constant(given.right)
    if is_label(wanted.left) and is_calculation:  # 2 + 3 = 5 passes for x = 5
        return _is_value_of(wanted, given.value)
    if not (is_label(wanted.left) and is_label(given.left)):
        return _is_rearranged(wanted, given)
    given = _in_variables_of(wanted, given)
    if same_label(wanted.left, given.left) or any(re.match(r"\(.*,", side.left) for side in (wanted, given)):
        return any(same_answer(value, _labelled(given)) for value in _stated_values(wanted))
    synonyms = may_be_synonyms(wanted.left, given.left)
    return (synonyms and same_answer(wanted.value, given.value)) or _is_rearranged(wanted, given)


def _is_rearranged(wanted: Equation, given: Equation) -> bool:
    return ask_worker("same_equation", *(f"({side.left})-({side.right})" for side in (wanted, given)))


def _in_variables_of(wanted: Equation, given: Equation) -> Equation:
    """Rewrite a definition, `f(t) = t + C`, with the target's dummy variables and arbitrary constant."""
    old, new = parameters(given.left), parameters(wanted.left)
    if not old or not len(set(old)) == len(old) == len(new) == len(set(new)):
        return given
    names = dict(zip(old, new, strict=True))
    constants = letters(given.right) - set(old), letters(wanted.right) - set(new)
    if all(len(constant) == 1 and constant <= _ARBITRARY_CONSTANTS for constant in constants):
        names[constants[0].pop()] = constants[1].pop()
    left, right = renamed(given.left, names), renamed(given.right, names)
    return Equation((left, right), shape(right)) if left and right else given


def _same_collection(wanted: Answer, given: Answer) -> bool:
    """Where at least one side is a list or a set."""
    match wanted, given:
        case Ordered(brackets="()", is_interval=False), Unordered() if _is_tuple(given):
            return _same_sequence(wanted.items, given.items)
        case Unordered(), Ordered(brackets="()", is_interval=False) if _is_tuple(wanted):
            return _same_sequence(wanted.items, given.items)
        case Unordered(), Unordered() if _are_different_quantities(wanted.items) and not _names(given.items):
            return _is_tuple(given) and _same_sequence(wanted.items, given.items)
    members = (side.items if isinstance(side, Unordered) else (side,) for side in (wanted, given))
    return _same_members(*members)


def _is_tuple(listed: Unordered) -> bool:
    """`1, 2, 3` and `x = 1, y = 2` can be a tuple without its brackets. `1 or 2` and `x = 1, x = 2` cannot."""
    values = all(isinstance(item, Scalar) and item not in (MINUS_INFINITY, INFINITY) for item in listed.items)
    return listed.in_sequence and (values or bool(_names(listed.items)))


def _names(items: Sequence[Answer]) -> list[str]:
    """The names in `a = 5, b = 12`; empty unless every item has its own."""
    names = [item.left for item in items if isinstance(item, Equation)]
    return names if len(set(names)) == len(items) > 1 else []


def _are_different_quantities(items: Sequence[Answer]) -> bool:
    """`x = 1, y = 2` are; the roots `x_1 = 1, x_2 = 2` are not."""
    return len({name.partition("_")[0] for name in _names(items)}) > 1


def _same_sequence(wanted: Sequence[Answer], given: Sequence[Answer]) -> bool:
    if len(wanted) != len(given):
        return False
    wanted_names, names = _names(wanted), _names(given)
    if names and set(names) == set(wanted_names):
        given = [given[names.index(name)] for name in wanted_names]
    elif names and (set(names) <= set("abcd") or set(names) <= set("xyz")):
        given = [given[names.index(name)] for name in sorted(names)]
    return all(map(same_answer, wanted, given))


def _same_members(wanted: Sequence[Answer], given: Sequence[Answer]) -> bool:
    """A single wanted value may be given more than once, as in `1/2 or 0.5`."""
    if len(wanted) == 1:
        return bool(given) and all(same_answer(wanted[0], item) for item in given)
    return _pair_off(wanted, given, same_answer)


def _pair_off(wanted: Sequence[T], given: Sequence[T], same: Callable[[T, T], bool]) -> bool:
    if len(wanted) != len(given):
        return False
    unused = list(given)
    for item in wanted:
        match = item if item in unused else next((other for other in unused if same(item, other)), None)
        if match is None:
            return False
        unused.remove(match)
    return True


def _bounds(answer: Answer, other: Answer) -> list[Bound] | None:
    """The bounds of an inequality, or those that an interval puts on the variable of the other side."""
    match answer, other:
        case Inequality(), _:
            return list(answer.bounds)
        case Ordered(brackets, (Scalar() as low, Scalar() as high)), Inequality(variable=str(name)):
            lower = [] if low == MINUS_INFINITY else [Bound(low, Scalar(name), brackets[0] == "(")]
            return lower + ([] if high == INFINITY else [Bound(Scalar(name), high, brackets[1] == ")")])
    return None


def _same_bounds(wanted: list[Bound] | None, given: list[Bound] | None) -> bool:
    return wanted is not None and given is not None and _pair_off(wanted, given, _same_bound)


def _same_bound(wanted: Bound, given: Bound) -> bool:
    if wanted.strict != given.strict:
        return False
    sides = (wanted.smaller, given.smaller), (wanted.larger, given.larger)
    if any(a == b for a, b in sides) and all(same_quantity(a, b) for a, b in sides):
        return True
    if any(side.unit.symbols for pair in sides for side in pair):
        return False
    return ask_worker("same_inequality", *(f"({b.larger.latex})-({b.smaller.latex})" for b in (wanted, given)))
