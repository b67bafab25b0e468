"""Finding the fact whose field a question names."""

from collections.abc import Iterable

from hippo.answer.question import Question
from hippo.answer.statements import Statement
from hippo.search.terms import key_terms

# The words of a field that a kind of question stands for.
_IMPLIED = {
    "time": "date day time deadline due",
    "place": "location located address place",
    "figure": "price cost amount",
}


def named_outright(statements: Iterable[Statement], question: Question, required: set[str]) -> list[Statement]:
    """The parts of the best fitting fact; or of several facts, if they fit equally."""
    scored = [(score, one) for one in statements if not one.is_reversed and (score := _fit(one, question, required))]
    top = max((score for score, _ in scored), default=None)
    return [one for score, one in scored if score == top]


def _fit(statement: Statement, question: Question, required: set[str]) -> tuple[float, ...] | None:
    """None unless the question names the field, and nearly all else in it is this fact's."""
    asked, name = set(question.terms), statement.name
    by_name, by_hint = question.found_in(name), question.found_in(statement.hints) - required
    unexplained = asked - by_name - by_hint - question.found_in(statement.context | statement.hints)
    implied = name & set(key_terms(_IMPLIED.get(question.wants, "")))
    fit = min(1, (len(by_name) + len(implied - by_name)) / len(name)) if name else 0
    if not (fit >= 0.5 or by_hint) or unexplained & required or (asked - required and not (by_name or by_hint)):
        return None
    if question.head and question.head <= unexplained:
        return None
    if question.wants and (said := set(key_terms(str(statement.source["value"])))) and said <= required:
        return None  # "who owns the mill" is not answered with the mill
    loose = unexplained - question.kind
    if 4 * len(loose) > len(asked) or (unexplained and fit < 1 and not by_hint) or (loose and fit < 1):
        return None
    return -len(unexplained), fit, len(by_name), len(by_hint), statement.via is None
