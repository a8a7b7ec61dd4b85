"""What a formula asks of the columns and the settings, before any row has been seen."""

from dataclasses import dataclass
from functools import lru_cache

from thetastream.design.formula.factors import Column, Factor, Lag, LevelsOf
from thetastream.design.formula.parsing import Formula, Vocabulary
from thetastream.design.formula.products import factors_in
from thetastream.errors import InputError
from thetastream.ingest.names import plain
from thetastream.schemas.options import AUTO
from thetastream.schemas.values import seconds_in

_DOT = Column("")


@dataclass(frozen=True)
class Uses:
    formula: Formula | None  # None is auto
    has_dot: bool = True
    is_tuned: bool = True  # it has knots or penalties
    has_lags: bool = False
    named: tuple[str, ...] = ()  # but for the targets
    dropped: tuple[str, ...] = ()  # named only to be taken away
    numbers: frozenset[str] = frozenset()  # in their plain form
    levels: frozenset[str] = frozenset()


@lru_cache(maxsize=256)
def uses_of(
    text: str,
    targets: tuple[str, ...],
    time: tuple[str, ...],
    categorical: tuple[str, ...],
    horizon: int | str | None,
) -> Uses:
    """Raises InputError, with the place, if the formula cannot serve."""
    if text == AUTO:
        return Uses(None, has_lags=bool(time))
    formula, spellings = Formula(text), dict[str, str]()

    def column(name: str) -> Column:
        return Column(spellings.setdefault(plain(name), name))

    products = formula.products(Vocabulary(column, (_DOT,)))
    if not products:
        raise InputError("terms: no term is left")
    factors = set(factors_in(products))
    within = (each for f in factors if not isinstance(f, LevelsOf) for each in f.arguments)
    numbers = {plain(each.name) for each in within if isinstance(each, Column)}
    levels = {plain(each.column.name) for each in factors if isinstance(each, LevelsOf)}
    rules = _Rules(
        {*map(plain, targets)}, {*map(plain, time)}, {*map(plain, categorical), *levels}, horizon
    )
    formula.products(
        Vocabulary(column, (_DOT,), lambda f: rules.check(f) if f in factors else None)
    )

    used = numbers | levels | {plain(each.name) for each in factors if isinstance(each, Column)}
    names = {key: name for key, name in spellings.items() if key not in rules.targets}
    return Uses(
        formula,
        has_dot=_DOT in factors,
        is_tuned=any(each.is_shrunk for each in products),
        has_lags=any(isinstance(each, Lag) for each in factors),
        named=tuple(name for key, name in names.items() if key in used),
        dropped=tuple(name for key, name in names.items() if key not in used),
        numbers=frozenset(numbers),
        levels=frozenset(levels),
    )


@dataclass(frozen=True)
class _Rules:
    targets: set[str]
    time: set[str]
    coded: set[str]
    horizon: int | str | None

    def check(self, factor: Factor) -> None:
        for each in (each for each in (factor, *factor.arguments) if isinstance(each, Column)):
            key = plain(each.name)
            if key in self.targets and not isinstance(factor, Lag):
                raise ValueError(f"a target cannot predict itself; try lag({each.id}, 1)")
            if key in self.time:
                raise ValueError("this column gives the time; try hour(), weekday() or trend()")
            if key in self.coded and factor is not each and not isinstance(factor, LevelsOf):
                raise ValueError(f'"{each.name}" is read as levels, and this needs a number')
        if not self.time and (factor.needs_time or (isinstance(factor, Lag) and factor.seconds)):
            raise ValueError("this needs time: name the column that dates a row")
        if isinstance(factor, Lag) and self._is_too_near(factor):
            raise ValueError(f"this is not yet known at the horizon, {self.horizon} ahead")

    def _is_too_near(self, lag: Lag) -> bool:
        if isinstance(self.horizon, str):
            return (lag.seconds or float("inf")) < seconds_in(self.horizon)
        return isinstance(lag.back, int) and lag.back < (self.horizon or 1) and not lag.bridges_gaps
