"""Days as people and spreadsheets write them, so that `15 March 2024` can equal `2024-03-15`."""

import re
from contextlib import suppress
from datetime import date

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
YEAR = r"(?P<year>\d{4})"
DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
MONTH = r"(?P<month>\d\d?)"
NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]{{0,6}}\.?"
FORMS = [
    re.compile(rf"(?<!\d){form}(?!\d)", re.IGNORECASE)
    for form in (
        rf"{YEAR}[-/.年]{MONTH}[-/.月]{DAY}日?",
        rf"{DAY}[-/.]{MONTH}[-/.]{YEAR}",
        rf"{MONTH}[-/]{DAY}[-/]{YEAR}",
        rf"{DAY}\.?[-\s](?:of\s)?{NAME},?[-\s]{YEAR}",
        rf"{NAME}\s{DAY},?\s{YEAR}",
    )
]


def dates_in(text: str, *, whole: bool = False) -> set[date]:
    """Every day that the text may mean: two for `01/02/2024`. With `whole`, it may hold nothing else."""
    days = set()
    for form in FORMS:
        for found in filter(None, [form.fullmatch(text)] if whole else form.finditer(text)):
            month = found["month"].lower()
            with suppress(ValueError):
                number = MONTHS.index(month) + 1 if month in MONTHS else int(month)
                days.add(date(int(found["year"]), number, int(found["day"])))
    return days
