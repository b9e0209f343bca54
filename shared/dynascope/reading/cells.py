"""What the text of one cell looks like: a number, a time, a missing value or words."""

import re
from typing import Literal

Kind = Literal["empty", "missing", "number", "time", "text"]

MISSING = (
    r"(?i)^(?:|[-+]?nan|n/?a|n\.a\.?|n\.?d\.?|n/d|nat|<na>|null|none|nil|missing|undefined|no data"
    r"|\\n|[-\u2013\u2014*?._/]+|-?1\.#(?:ind|qnan)0*"
    r"|#(?:n/?a(?: n/a)?|nv|div/0!|value!|ref!|num!|name\?|null!|wert!|zahl!))$"
)
COMMENT = r"^(?:#|%|//|!|```)"
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Signs that may stand beside a number, and spaces or apostrophes between its thousands.
ORNAMENT = r"[%$€£]"
GROUPING = "[ '\u2019\u00a0\u202f\u2009]"


def number_pattern(decimal: str) -> str:
    """A number with that decimal mark; the other mark may only separate thousands."""
    other = r"\." if decimal == "," else ","
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:(?:{other}|{GROUPING})[0-9]{{3}})+)"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eEdD][-+]?[0-9]+)?"
    return rf"^{ORNAMENT}?[-+\u2212]?{ORNAMENT}?(?:{digits}|(?i:inf|infinity))\s?{ORNAMENT}?$"


_MONTH = rf"(?:{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
DATE = (
    r"(?:\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    rf"|\d{{1,4}}\.?[-/ ]?{_MONTH}\.?,?[-/ ]?\d{{1,4}}"
    rf"|{_MONTH}\.?[-/ ](?:\d\d?,?[-/ ])?\d{{2,4}}|\d{{4}}[-/ ]{_MONTH}"
    r"|\d{4}(?:[-/m]\d\d?|[- ]?q[1-4])|\d\d?/\d{4})"
)
CLOCK = r"\d\d?(?::\d\d(?::\d\d)?|\.\d\d\.\d\d)(?:[.,:]\d+)?(?:\s?[ap]m)?"
ZONE = r"(?:z|(?:utc|gmt)?[-+]\d\d?(?::?\d\d)?(?: utc)?|utc|gmt|[a-z]{1,3}t)"
TIME = re.compile(
    r"(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?:(?P<date>{DATE}|\d{{8}}(?=[t _-]\d))"
    rf"(?:(?P<between>[t_-]|,? +|(?<=\d{{4}}):)"
    rf"(?P<clock>{CLOCK}|\d\d?\.\d\d|\d{{6}}(?:\.\d+)?|\d{{4}}|\d\d?\s?[ap]m|(?<=t)\d\d)"
    rf"(?P<zone> ?{ZONE})?)?|(?P<clock_alone>{CLOCK})(?: ?{ZONE})?)"
    r"(?P<until> - \d.*)?",
    re.IGNORECASE | re.ASCII,
)
_COMMENT = re.compile(COMMENT)
_MISSING = re.compile(MISSING)
_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}")


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if not cell:
        return "empty"
    if len(cell) > 400:
        return "text"
    if _NUMBER.match(cell):
        return "number"
    if _MISSING.match(cell):
        return "missing"
    return "time" if TIME.fullmatch(cell.replace("\u202f", " ")) else "text"


def is_comment(line: str) -> bool:
    line = line.lstrip()
    return bool(_COMMENT.match(line)) and kind_of(re.split(r"[,;|\s]", line)[0]) == "text"


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `MeasurementTime` has two."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower())


TIME_WORDS = frozenset(
    {"time", "times", "timestamp", "datetime", "date", "epoch", "unixtime", "elapsed", "age"}
    | {
        "year",
        "zeit",
        "uhrzeit",
        "zeitstempel",
        "datum",
        "jahr",
        "temps",
        "tiempo",
        "fecha",
        "tijd",
    }
)
