"""What a question asks about, and what kind of answer it wants."""

import re
from collections import Counter

from hippo.search.corpus import shared
from hippo.search.terms import CAPITAL, NAME, STOP_WORDS, indexed, key_terms, one_slip_apart
from hippo.vault.names import fold, words

# Words that shape a question and say nothing of its subject.
_FRAMING = set(
    key_terms("much many long often current currently now latest still tell know please name kind type sort go get use")
)
_VERB = r"(?:is|are|was|were|do|does|did|has|have|will|should|can)\b"
_KIND = rf"(?i)\b(?:which|what|how many)((?: (?!{_VERB})[a-z-]+){{1,3}})(?= {_VERB})|\b(?:which|what) ([a-z-]+)"
_HEAD = r"(?i)^wh\w+(?: is| are| was| were|['’]s) (?:the ([a-z -]+?) of .*['’]s? .*|.*['’]s? ([a-z -]+?))[ ?]*$"
_ANY_HEAD = set(key_terms("amount value figure size level cost price date day time number place location"))
_ASKS_PRICE = r"(?i)\bhow much\b.*\b(?:cost|charge|pay|sell|money)|\bwhat (?:does|did|do|will)\b.*\bcost\b"
PRICE = (
    r"[£€$¥₹]|\b[A-Z]{3}\b|(?i:euro|dollar|pound|franc|kron|yen|quid|buck|cent|free)|\d[.,]\d\d\b|(?:cost|pa[iy])\w* \d"
)
_ASKS = r"[?？؟]|(?i:\b(?:wh(?:at|ich|om?|ose|en|ere|y)|how)\b)"
_MUTUAL = ("knows", "related_to", "married_to")
_WANTS = {
    "time": r"\bwhen\b|\b(?:what|which) (?:date|day|time|month|year)\b|\bdate\b|\bhow late\b",
    "figure": r"\bhow (?:much|many|long|big|old|large|high)\b"
    r"|\b(?:price|cost|rate|fee|budget|percentage|port|limit|version|number)\b",
    "person": r"^who\b|\bwhom\b",
    "place": r"\bwhere\b",
}
# What an answer of each kind has in it.
FITS = {
    "time": r"\d|\w+days?\b|\bMay\b"
    r"|(?i:\b(?:tomorrow|noon|midnight|\w+uary|march|april|june|july|august|\w+[mo]ber)\b)",
    "figure": r"\d|(?i:\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|hundred|half|free)\b)",
    "person": rf"\b[{CAPITAL}]\w",
    "place": r"\b(?:in|at|on|near|behind|under|inside|to|from|beside|with)\b",
}


class Question:
    def __init__(self, text: str) -> None:
        self.text = text = text[:1000]
        self.counts = Counter(indexed(text).split())
        terms = key_terms(text)
        self.terms = [term for term in terms if term not in _FRAMING or self.counts[term] > 1] or terms
        self.is_asked = bool(re.search(_ASKS, text))  # and not just some words
        self.wants = next((kind for kind, pattern in _WANTS.items() if re.search(pattern, text, re.IGNORECASE)), "")
        self.wants_price = bool(re.search(_ASKS_PRICE, text))
        self.names: list[str] = []
        for word in re.finditer(rf"(?<![\w-]){NAME}|[\w-]*\d[\w-]*|\w+(?:_\w+)+", text):
            before = text[: word.start()]
            if name := _name(word[0], starts=not before.strip(" \"'¿") or before.endswith(". ")):
                self.names.append(name)
        self.named = set(key_terms(" ".join(self.names)))
        # In "which city", the answer is a city and need not say so.
        kind = set(key_terms(match[1] or match[2])) - self.named if (match := re.search(_KIND, text)) else set()
        self.kind: set[str] = kind if kind < set(self.terms) else set()
        # "The landlord's email" and "the email of the flat's landlord" ask for an email, and not for the landlord.
        head = key_terms(match[1] or match[2]) if (match := re.search(_HEAD, text.strip())) else []
        self.head = set() if _ANY_HEAD.intersection(head) else set(head) & set(self.terms) - self.named

    def direction(self, rel: str, subject: set[str]) -> str | None:
        """Whether it asks along a note's relation, "out", or against it, "in". None where the wording does not tell.

        "Whom does Bo manage?" is out, and "Who manages Bo?" is in. A noun, such as `landlord`, is used both ways.
        """
        head, *rest = rel.split("_")
        terms = set(key_terms(rel))
        said = [(word, set(key_terms(word))) for word in words(fold(self.text))]
        verb = next((n for n, (_, own) in enumerate(said) if own & terms), None)
        name = next((n for n, (_, own) in enumerate(said) if own & subject and n != verb), None)
        if verb is None or name is None or rel in _MUTUAL or not (rest or head.endswith("s")):
            return None
        after = [word for word, _ in said[verb + 1 : verb + 2]]
        is_noun = any(word in ("is", "are", "was", "were", "s") for word, _ in said[:verb]) and after != ["by"]
        if is_noun and not (rest and after == rest[-1:]):
            return None
        return "out" if (name < verb) == ((after == ["by"]) == (rest == ["by"])) else "in"

    def found_in(self, terms: set[str]) -> set[str]:
        """Those of its terms that are among these. A name must be exact; another word may be in any form."""
        return {
            term
            for term in self.terms
            if term in terms or (term not in self.named and any(_is_form(term, other) for other in terms))
        }


def _name(text: str, starts: bool) -> str:
    """Any word has a capital at the start of a sentence."""
    text = text.partition(" ")[2] if starts and not any(map(str.isdigit, text)) else text
    text = re.sub(r"['’]s?$", "", text)
    return "" if text.lower() in STOP_WORDS else text


def _is_form(term: str, other: str) -> bool:
    if len(term) < 5 or len(other) < 5 or term[0] != other[0] or not term.isalpha():
        return False
    same = shared(term, other)
    return (
        same >= 0.75
        or (same >= 0.6 and (term.startswith(other) or other.startswith(term)))
        or (len(term) > 5 and one_slip_apart(term, other[: len(term) + 1]))
    )
