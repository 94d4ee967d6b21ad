"""Evaluates GitHub's `${{ }}` expressions as far as the known values allow."""

import re
from collections.abc import Callable, Mapping
from enum import Enum

# GitHub refuses longer expressions.
MAX_LENGTH = 21_000
_MAX_DEPTH = 50
_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!<>]=|[\w*.-]+|\S")
_FIXED_INDEX = re.compile(r"(?<=\w)\[(?:(\d+)|'([\w-]+)')\]")
_LITERALS = {"true": True, "false": False, "null": None, "0": False, "1": True}
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


class Unknown(Enum):
    """A value that only the run will show. Its truth may be known all the same."""

    ANY = None
    TRUTHY = True
    FALSY = False


Value = str | bool | list[str] | Unknown | None
# By dotted name in lower case, as in `github.base_ref`; a call is `failure()`.
Context = Mapping[str, Value]


def split_template(template: str) -> list[str]:
    """Plain text at the even places, and the expressions between them at the odd ones."""
    first, *rest = template.split("${{")
    parts = [first]
    for piece in rest:
        expression, _, after = piece.partition("}}")
        parts += [expression.strip(), after]
    return parts


def holds(condition: str, context: Context) -> bool | None:
    """Whether an `if:` is true; None where that depends on something unknown."""
    parts = split_template(condition)
    if len(parts) == 3 and not parts[0] and not parts[2]:
        condition = parts[1]
    return _truth(evaluate(condition, context)) if condition else True


def evaluate(expression: str, context: Context) -> Value:
    if len(expression) > MAX_LENGTH:
        return Unknown.ANY
    evaluator = _Evaluator(_FIXED_INDEX.sub(r".\1\2", expression), context)
    try:
        value = evaluator.either()
    except SyntaxError:
        return Unknown.ANY
    return Unknown.ANY if evaluator.tokens else value


def _truth(value: Value) -> bool | None:
    return value.value if isinstance(value, Unknown) else bool(value)


def _join(left: Value, right: Value, stops_at: bool) -> Value:
    """`||` stops at a true operand and `&&` at a false one; both yield an operand."""
    if _truth(left) is None:
        return Unknown(stops_at) if _truth(right) is stops_at else Unknown.ANY
    return left if _truth(left) is stops_at else right


def _equal(left: Value, right: Value) -> bool | None:
    if isinstance(left, str) and isinstance(right, str):
        return left.lower() == right.lower()
    return left is right if isinstance(left, bool) and isinstance(right, bool) else None


class _Evaluator:
    def __init__(self, expression: str, context: Context) -> None:
        self.tokens: list[str] = _TOKEN.findall(expression)[::-1]
        self.context = context
        self.depth = 0

    def either(self) -> Value:
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise SyntaxError
        value = self._both()
        while self._take("||"):
            value = _join(value, self._both(), stops_at=True)
        self.depth -= 1
        return value

    def _both(self) -> Value:
        value = self._comparison()
        while self._take("&&"):
            value = _join(value, self._comparison(), stops_at=False)
        return value

    def _comparison(self) -> Value:
        value = self._negation()
        while operator := self._take("==", "!=", "<", ">", "<=", ">="):
            equal = _equal(value, self._negation())
            known = equal is not None and operator in ("==", "!=")
            value = equal == (operator == "==") if known else Unknown.ANY
        return value

    def _negation(self) -> Value:
        negations = 0
        while self._take("!"):
            negations += 1
        value = self._operand()
        while self.tokens and self.tokens[-1].startswith((".", "[")):
            if self.tokens.pop() == "[":
                self._list("]")
            value = Unknown.ANY
        if not negations or _truth(value) is None:
            return value
        return _truth(value) == (negations % 2 == 0)

    def _operand(self) -> Value:
        if not self.tokens:
            raise SyntaxError
        token = self.tokens.pop()
        if token == "(":
            return self._list(")")[0]
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        name = token.lower()
        if self._take("("):
            return self._call(name, [] if self._take(")") else self._list(")"))
        return _LITERALS.get(name, self.context.get(name, Unknown.ANY))

    def _call(self, name: str, arguments: list[Value]) -> Value:
        match arguments:
            case []:
                return self.context.get(f"{name}()", Unknown.ANY)
            case [list(entries), str(wanted)] if name == "contains":
                return wanted.lower() in entries
            case [str(whole), str(part)] if name in _TEXT_TESTS:
                return _TEXT_TESTS[name](whole.lower(), part.lower())
        return Unknown.ANY

    def _list(self, closer: str) -> list[Value]:
        values = [self.either()]
        while self._take(","):
            values.append(self.either())
        if not self._take(closer):
            raise SyntaxError
        return values

    def _take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None
