"""From a formula's text to its products. The text is data: nothing in it is ever run."""

import math
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from functools import cache, lru_cache
from itertools import islice, product
from typing import Any

from lark import Lark, Token, UnexpectedInput

from thetastream.design.formula import calendar, curves, history  # noqa: F401  (they add their functions)
from thetastream.design.formula.factors import BARE_NAME, Column, Factor, LevelsOf, Scalar
from thetastream.design.formula.products import Product
from thetastream.errors import InputError, suggestion
from thetastream.schemas.limits import MAX_FACTORS, MAX_FEATURES, MAX_NAME_LENGTH
from thetastream.schemas.values import seconds_in

_GRAMMAR = rf"""
    ?sum: cross (SIGN cross)*
    ?cross: product (STAR product)*
    ?product: atom (COLON atom)*
    ?atom: NAME | QUOTED | DOT | AMOUNT | "(" sum ")" | call
    call: NAME "(" (sum ("," sum)*)? ")"
    SIGN: "+" | "-"
    STAR: "*"
    COLON: ":"
    DOT: "."
    NAME: /{BARE_NAME}/
    QUOTED: /`([^`]|``)+`/
    AMOUNT: /[0-9][\w.]*/
    %ignore /\s+/
"""
_DEEPEST, _MOST_PRODUCTS = 50, 2 * MAX_FEATURES + 100
_ADVICE = {
    "~": "give only the right-hand side; targets names the left",
    "^": "for powers, use poly(x, 2)",
    "`": "this backtick is never closed",
}
_ODD_NAMES = "put a name with spaces or signs between backticks, as in `Wind speed`"


@dataclass(frozen=True)
class Vocabulary:
    """What the names in a formula stand for."""

    column: Callable[[str], Factor] = Column
    rest: tuple[Factor, ...] = ()  # the dot
    check: Callable[[Factor], None] = lambda factor: None  # raises ValueError
    is_strict: bool = True  # or else products past the limits are left out


@dataclass(frozen=True)
class Formula:
    text: str

    def products(self, vocabulary: Vocabulary) -> list[Product]:
        return _Reader(self.text, vocabulary).terms(_tree(self.text), 0)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="sum", parser="lalr", lexer="basic")


@lru_cache(maxsize=256)
def _tree(text: str) -> Any:
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        if getattr(getattr(error, "token", None), "type", "") == "$END":
            raise _mistake(
                text, len(text), 'it ends too soon: a term or a ")" is lacking'
            ) from None
        at = error.pos_in_stream or 0
        is_power = text[max(0, at - 1) : at + 1] == "**"
        advice = _ADVICE.get("^" if is_power else text[at], f"this cannot stand here; {_ODD_NAMES}")
        raise _mistake(text, at, advice) from None


def _mistake(text: str, at: int, problem: str) -> InputError:
    place = f'"{text[at : at + 30]}"' if at < len(text) else f'the end of "{text[-30:]}"'
    return InputError(f"terms, character {at + 1}, at {place}: {problem}")


@dataclass(frozen=True)
class _Reader:
    text: str
    vocabulary: Vocabulary

    def terms(self, node: Any, depth: int) -> list[Product]:
        token = node if isinstance(node, Token) else node.children[node.data != "call"]
        try:
            if depth > _DEEPEST:
                raise ValueError("it is nested too deeply")
            if node is token:
                return [Product((each,)) for each in self._atom(token)]
            if node.data == "call":
                return self._call(*node.children, depth=depth + 1)
            terms = self.terms(node.children[0], depth + 1)
            for token, right in zip(node.children[1::2], node.children[2::2], strict=True):
                terms = _joined(
                    terms, token, self.terms(right, depth + 1), self.vocabulary.is_strict
                )
            return terms
        except InputError:
            raise
        except ValueError as error:
            raise _mistake(self.text, token.start_pos or 0, str(error)) from None

    def _atom(self, token: Token) -> tuple[Factor, ...]:
        if token.type == "AMOUNT":
            is_intercept = token in ("0", "1")
            raise ValueError(
                "the intercept is set by its own option" if is_intercept else _ODD_NAMES
            )
        if token.type == "DOT":
            return self.vocabulary.rest
        self.vocabulary.check(factor := self.vocabulary.column(_name_in(token)))
        return (factor,)

    def _call(self, name: str, *arguments: Any, depth: int) -> list[Product]:
        if name == "shrink":
            if len(arguments) != 1:
                raise ValueError("write it as shrink(a:b)")
            return [Product(each.factors, True) for each in self.terms(arguments[0], depth)]
        if not (kind := Factor.functions.get(name)):
            known = sorted([*Factor.functions, "shrink"])
            hint = suggestion(name, known) or f"; there are {', '.join(known)}"
            raise ValueError(f'there is no function "{name[:40]}"{hint}')
        wanted = [each for each in fields(kind) if each.compare]
        given = [self._argument(a, f.type, depth) for a, f in zip(arguments, wanted, strict=False)]
        is_short = any(each.default is MISSING for each in wanted[len(given) :])
        if is_short or None in given or len(arguments) > len(wanted):
            raise ValueError(f"write it as {kind.usage}")
        self.vocabulary.check(factor := kind(*given))
        return [Product((factor,))]

    def _argument(self, node: Any, kind: Any, depth: int) -> Any:
        """None if it is not of that kind."""
        token = node.type if isinstance(node, Token) else ""
        if kind is Column:
            column = token in ("NAME", "QUOTED") and self.vocabulary.column(_name_in(node))
            return column.column if isinstance(column, LevelsOf) else column or None
        if kind is Scalar:
            terms = [] if token in ("AMOUNT", "DOT") else self.terms(node, depth)
            found = [factor for each in terms for factor in each.factors]
            return found[0] if len(found) == 1 and isinstance(found[0], Scalar) else None
        if token == "AMOUNT" and node.isdecimal():
            return int(node[:15]) or None
        return node.lower() if token == "AMOUNT" and kind is not int and seconds_in(node) else None


def _name_in(token: Token) -> str:
    name = token[1:-1].replace("``", "`") if token.type == "QUOTED" else str(token)
    if len(name) > MAX_NAME_LENGTH or name.startswith("_"):
        raise ValueError(f'a name has at most {MAX_NAME_LENGTH} characters, and no "_" in front')
    return name


def _joined(left: list[Product], sign: str, right: list[Product], is_strict: bool) -> list[Product]:
    if sign == "-":
        gone = set(right)
        return [each for each in left if each not in gone]
    pairs = islice(product(left, right), _MOST_PRODUCTS + 1) if sign != "+" else ()
    crossed = [a * b for a, b in pairs]
    terms = crossed if sign == ":" else left + right + crossed
    if is_strict and len(terms) > _MOST_PRODUCTS:
        raise ValueError(f"a model has at most {MAX_FEATURES:,} features")
    if is_strict and any(len(each.factors) > MAX_FACTORS for each in crossed):
        raise ValueError(f"a product has at most {MAX_FACTORS} factors")
    if is_strict and any(_fewest_features(each) > MAX_FEATURES for each in crossed):
        raise ValueError(
            f"this product would have over {MAX_FEATURES:,} features; use fewer pieces"
        )
    return [*dict.fromkeys(each for each in terms if len(each.factors) <= MAX_FACTORS)][
        :_MOST_PRODUCTS
    ]


def _fewest_features(term: Product) -> int:
    return math.prod(
        getattr(each, "pieces", each.size if each.is_dense else 1) for each in term.factors
    )
