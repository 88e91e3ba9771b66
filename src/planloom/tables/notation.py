"""Numbers and dates as documents write them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import lru_cache

Span = tuple[int, int]

DIGITS = re.compile(r"\d+(?:[.,'\u2019]\d+)*|(?<![\w.])\.\d+")
SPACED = re.compile(r"(?<![\d.,])\d{1,3}(?:[ \u00a0\u202f\u2009]\d{3})+(?:[.,]\d+)?(?!\d)")
GROUPED = re.compile(r"[1-9]\d{0,2}(?:(?:,\d{2})*|(?:,\d{3})*),\d{3}|\d*")  # India groups by two
SCALES = {
    name: Decimal(10) ** power
    for power, names in {
        -2: "% percent",
        3: "k thousand",
        4: "万",
        5: "lakh",
        6: "m mm mn mio million",
        7: "crore",
        8: "億 亿",
        9: "b bn billion",
    }.items()
    for name in names.split()
}
SCALE = re.compile(rf"\s?({'|'.join(SCALES)})(?![a-z])", re.IGNORECASE | re.ASCII)
ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: number for number, word in enumerate(f"{ONES} seventeen eighteen nineteen".split())}
WORDS |= {word: 10 * number for number, word in enumerate(TENS.split(), 2)}
IN_WORDS = re.compile(
    rf"\b({'|'.join(WORDS)})(?:[- ]({'|'.join(ONES.split()[1:10])}))?\b", re.IGNORECASE | re.ASCII
)
# How each month's name begins in English, German, French, Spanish, Italian, Portuguese and Dutch
MONTHS = (
    *("jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|maa", "apr|avr|abr", "may|mai|mag|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott|out", "nov", "dec|dez|déc|dic"),
)
GAP = r"(?:[\s.,/'_\u2010-\u2015年月년월-]|day|of|del?|the){1,12}"


def readings(digits: str) -> list[Decimal]:
    """The values that a number may have, with a decimal point first and then with a decimal comma."""
    values = []
    for point, comma in (".,", ",."):
        whole, _, fraction = re.sub(r"['\u2019\s]", comma, digits).partition(point)
        whole = whole.replace(comma, ",")
        if GROUPED.fullmatch(whole) and (fraction.isdecimal() or not fraction):
            values.append(Decimal(f"0{whole.replace(',', '')}.{fraction}"))
    return values


def numbers_in(text: str) -> Iterator[tuple[Decimal, Span]]:
    """Every value that the text may state, without its sign."""
    for found in (*DIGITS.finditer(text), *SPACED.finditer(text)):
        yield from _scaled(readings(found[0]), text, found.span())
    for found in IN_WORDS.finditer(text):
        value = sum(WORDS[word.lower()] for word in found.groups() if word)
        yield from _scaled([Decimal(value)], text, found.span())


def _scaled(values: list[Decimal], text: str, span: Span) -> Iterator[tuple[Decimal, Span]]:
    yield from ((value, span) for value in values)
    if scale := SCALE.match(text, span[1]):
        yield from ((value * SCALES[scale[1].lower()], (span[0], scale.end())) for value in values)


def read_number(text: str) -> Decimal | None:
    """The one number in a text such as "$1,200.50". None if there is none, or there are several."""
    found = list(SPACED.finditer(text)) or list(DIGITS.finditer(text))
    if len(found) != 1 or not (values := readings(found[0][0])):
        return None
    scale = SCALE.match(text, found[0].end())
    factor = max(SCALES[scale[1].lower()], Decimal(1)) if scale else 1  # 5% stays 5
    is_negative = re.match(r"[^\d]*[-\u2212(]", text)
    return values[0] * factor * (-1 if is_negative else 1)


@lru_cache(4096)
def date_pattern(day: date) -> re.Pattern[str]:
    """Matches the date with its day, its month or its year first."""
    d, y = rf"0?{day.day}(?:st|nd|rd|th|er|º)?", rf"(?:{day.year // 100})?{day.year % 100:02}"
    name = rf"(?:{MONTHS[day.month - 1]})[^\W\d_]{{0,7}}"
    m = rf"(?:0?{day.month}|{name})"
    forms = [GAP.join(order) for order in ((d, m, y), (m, d, y), (y, m, d))]
    forms += [f"{d}{name}{y}", f"{day:%Y%m%d}", f"{day:%d%m%Y}"]
    return re.compile(rf"(?<!\d)(?:{'|'.join(forms)})(?!\d)", re.IGNORECASE)


def read_date(text: str) -> date | None:
    """None unless the text is one date with a full year. So 03/04/2020, which may be two, is None."""
    with suppress(ValueError):
        return date.fromisoformat(text[:10])
    numbers = [int(digits) for digits in re.findall(r"\d{1,4}", text)[:3]]
    named = [n for n, names in enumerate(MONTHS, 1) if re.search(rf"\b(?:{names})", text, re.IGNORECASE)]
    dates = set()
    for year in (number for number in numbers if number > 999):
        for month in named or numbers:
            for day in numbers[2:] if year == numbers[0] and not named else numbers:
                with suppress(ValueError):
                    dates.add(date(year, month, day))
    matching = [each for each in dates if date_pattern(each).search(text)]
    return matching[0] if len(matching) == 1 else None
