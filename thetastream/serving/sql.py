"""A formula as SQL. A term is NULL where the row would be refused, and so the whole sum is."""

from thetastream.serving.export.cells import Reader
from thetastream.serving.export.document import TermsFormula
from thetastream.serving.export.subquery import sum_of_terms
from thetastream.serving.export.words import as_number, identifier, numeral, total
from thetastream.serving.formula import Formula, PlainFormula


def to_sql(formula: Formula) -> str:
    """A select list: one expression for each target, named after it."""
    columns = [f"{_prediction(formula, y)} AS {identifier(y)}" for y in formula.intercept]
    return f"/* {formula.model}, version {formula.version} */\n" + ",\n".join(columns)


def _prediction(formula: Formula, target: str) -> str:
    assert isinstance(formula, PlainFormula | TermsFormula)
    h = (
        sum_of_terms(formula, target)
        if isinstance(formula, TermsFormula)
        else _line(formula, target)
    )
    if formula.link == "identity":
        return h
    within_range = "CASE WHEN h > 700 THEN 700 WHEN h < -700 THEN -700 ELSE h END"  # or exp fails
    return f"(SELECT 1 / (1 + exp(-{within_range})) FROM (SELECT {h} AS h) AS linear)"


def _line(formula: PlainFormula, target: str) -> str:
    read = Reader(formula.missing_words, formula.missing_numbers)
    terms = [as_number(numeral(formula.intercept[target]))]
    for number in formula.numbers:
        terms.append(
            f"{numeral(number.slope[target])} * {read.number(number.name, number.missing)}"
        )
    for text in formula.texts:
        effects = {level: numeral(adds[target]) for level, adds in text.levels.items()}
        terms.append(read.level(text.name, effects, numeral(0.0), text.missing, text.by_value))
    return total(terms)
