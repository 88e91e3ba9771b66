"""A cell's value as its number format says, but never rounded, and with dates in ISO 8601.

Libraries for these formats reproduce the display, which loses digits and leaves 01/02/24 ambiguous.
"""

import datetime
import operator
import re
from decimal import Decimal
from functools import cache
from typing import NamedTuple

# Of the formats that a file names only by number, those that change a value's meaning.
BUILT_IN = {
    **dict.fromkeys([9, 10, 67, 68], "0%"),
    **dict.fromkeys([5, 6, 7, 8, 42, 44], "$0"),
    **dict.fromkeys([*range(14, 18), 22, *range(27, 32), 34, 35, 36, *range(50, 59)], "y"),
    **dict.fromkeys([71, 72, 73, 74, 77, 81], "y"),
    **dict.fromkeys([18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80], "h"),
    **dict.fromkeys([46, 79], "[h]"),
}
TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|general|e[+-]|am/pm|.', re.IGNORECASE | re.DOTALL)
CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+\.?\d*)\]")
COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
DIGITS = ("0", "#", "?")
LAST_DAY = 2_958_465  # 9999-12-31


class Section(NamedTuple):
    """One of the parts of a format between semicolons."""

    condition: tuple[str, float] | None
    kind: str  # date, time, duration, number or label
    before: str = ""
    after: str = ""
    mask: tuple[str, ...] = ()  # the digits' places before the point, and what stands between them
    scale: int = 0  # a power of ten


def format_number(stored: str, code: str, from_1904: bool) -> str:
    if code == "General":
        return _digits(stored)
    value, sections = float(stored), _sections(code)
    section = _choose(sections[:3], value)
    if section.kind in ("date", "time", "duration"):
        return _moment(value, section.kind, from_1904) or _digits(stored)
    if section.kind == "label":
        label = section.before.strip(" -–—")
        # An accountant's zero is a dash, perhaps beside the currency.
        is_word = any(map(str.isalpha, label)) and label == section.before.strip()
        return f"{label} ({_digits(stored)})" if is_word else label + _digits(stored)
    digits = _digits(stored).removeprefix("-")
    if section.scale:
        digits = f"{Decimal(digits).scaleb(section.scale).normalize():f}"
    whole, point, fraction = digits.partition(".")
    before, after = section.before, section.after
    if value <= 0:  # one way to write a sign, whether the format has brackets, a dash or only a colour
        before, after = (re.sub(r"[-–—−()]", "", each) for each in (before, after))
    return "-" * (value < 0) + f"{before}{_fill(section.mask, whole)}{point}{fraction}{after}".strip()


def format_text(text: str, code: str) -> str:
    if "@" not in code:
        return text
    tokens = next((each for each in _split(code) if "@" in each), ["@"])
    return "".join(text if token == "@" else _literal(token) for token in tokens).strip()


def _digits(stored: str) -> str:
    """Excel keeps 15 digits, and the rest of a fraction is noise."""
    if stored.isdecimal():
        return stored
    text = f"{float(stored):.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-15 < abs(float(text)) < 1e21 else text


def _choose(sections: list[Section], value: float) -> Section:
    if any(each.condition for each in sections):
        fitting = (s for s in sections if not s.condition or COMPARE[s.condition[0]](value, s.condition[1]))
        return next(fitting, sections[-1])
    wanted = 0 if value > 0 else 1 if value < 0 else 2
    return sections[wanted if wanted < len(sections) else 0]


def _fill(mask: tuple[str, ...], digits: str) -> str:
    """From the right, as for a postal code or a telephone number."""
    filled = ""
    for symbol in reversed(mask):
        if symbol in DIGITS:
            filled, digits = (digits[-1:] or symbol.strip("#?")) + filled, digits[:-1]
        elif digits or "0" in mask[:1]:
            filled = symbol + filled
    return digits + filled


def _moment(days: float, kind: str, from_1904: bool) -> str | None:
    if kind == "duration" or (kind == "time" and abs(days) < 366) or (0 <= days < 1 and not from_1904):
        minutes, milliseconds = divmod(round(abs(days) * 86_400_000), 60_000)
        seconds = f":{milliseconds / 1000:06.3f}".removesuffix(".000").removesuffix(":00")
        return (
            f"{'-' * (days < 0)}{minutes // 60:02}:{minutes % 60:02}{seconds}"
            if days or kind != "date"
            else None
        )
    if not 0 <= days < LAST_DAY + 1 - 1462 * from_1904:
        return None
    # Excel counts a 29 February 1900.
    start = datetime.datetime(1904, 1, 1) if from_1904 else datetime.datetime(1899, 12, 30 + (days < 60))
    moment = start + datetime.timedelta(milliseconds=round(days * 86_400_000))
    return moment.isoformat(" ", "milliseconds").removesuffix(".000").removesuffix(" 00:00:00")


def _split(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


@cache
def _sections(code: str) -> list[Section]:
    return [_section(tokens) for tokens in _split(code)]


def _section(tokens: list[str]) -> Section:
    condition = next(((found[1], float(found[2])) for found in map(CONDITION.match, tokens) if found), None)
    lower = [token.lower() for token in tokens]
    places = [index for index, token in enumerate(lower) if token in (*DIGITS, "general", "@")]
    letters = {token for token in lower if token in ("y", "m", "d", "h", "s", "e")}
    if any(re.fullmatch(r"\[(h+|m+|s+)\]", token) for token in lower):
        return Section(condition, "duration")
    # Some programs leave a unit such as `0 USD` unquoted. A date has digits only in fractions of a second.
    if letters and (not places or "@" in lower or "s.0" in "".join(lower)):
        return Section(condition, "time" if letters & {"h", "s"} and not letters & {"y", "d"} else "date")
    if not places:
        return Section(condition, "label", "".join(map(_literal, tokens)))
    first, end = places[0], places[-1] + 1
    while tokens[first - 1 : first] == ["."]:
        first -= 1
    scale = 2 * tokens.count("%")
    while tokens[end : end + 1] in ([","], ["."]):  # a trailing comma divides by a thousand
        scale, end = scale - 3 * (tokens[end] == ","), end + 1
    if "/" in tokens[first:end] or tokens[end : end + 1] == ["/"]:  # a fraction, given in decimals
        end += len(re.split(r"[^/\d]", "".join(each[0] for each in tokens[end:]))[0])
    body = lower[first:end]
    whole = tokens[first : first + body.index(".")] if "." in body else tokens[first:end]
    plain = {"/", "e+", "e-", "general", "@", ","} & {*body}
    mask = () if plain else tuple(each if each in DIGITS else _literal(each) for each in whole)
    before, after = ("".join(map(_literal, each)) for each in (tokens[:first], tokens[end:]))
    # Thousands that the format does not name are given in full.
    scale = scale if after.strip(" )") else max(scale, 0)
    return Section(condition, "number", before, after, mask, scale)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, then a locale
        return token[2:-1].partition("-")[0]
    if len(token) == 1:
        return token
    return {'"': token[1:-1], "\\": token[1:]}.get(token[0], "")
