"""How people write numbers and missing values. The patterns suit both `re` and Arrow's RE2."""

import re

MISSING_MARKS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "nil", "missing", "unknown"}
    | {"?", "-", "--", "\u2013", "\u2014", ".", "..", "\\n", "nat"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
)
LABEL_NAMES = ("label", "target", "class", "y")
TEXT_NAMES = ("text", "message", "review", "comment", "body", "content", "sentence", "tweet")

PLAIN_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_LEAD = r"[+-]?[1-9][0-9]{0,2}"
# "1,234" and "1.234" may each be a fraction or a thousand.
EITHER_MARK = _LEAD + r"[.,][0-9]{3}"
DECIMAL_POINT = rf"{PLAIN_NUMBER}|{_LEAD}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?"
DECIMAL_COMMA = rf"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?|{_LEAD}(?:\.[0-9]{{3}})+(?:,[0-9]*)?"

_LOOSE_NUMBER = re.compile(
    r"[-+\u2212(]?[$€£¥]? ?-?[.,]?[0-9][0-9.,'\s]*(?:[eE][+-]?[0-9]+)?[%$€£¥)-]?"
)
_LOOSE_DATE = re.compile(r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}(?:[ T].*)?")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_MARKS


def looks_numeric(cell: str) -> bool:
    return bool(_LOOSE_NUMBER.fullmatch(cell) or _LOOSE_DATE.fullmatch(cell))


def name_key(name: str) -> str:
    """Column names match whatever their case, and whether words are joined by a space or _."""
    return " ".join(name.replace("_", " ").casefold().split())
