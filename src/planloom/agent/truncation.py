"""Truncates texts to fit a prompt. Each gets a fair share, so one long text cannot push out another."""

from collections.abc import Callable, Sequence

from planloom.models.protocol import Request
from planloom.models.tokens import estimate_tokens, request_tokens

CUT = "[Cut:"
MARK_TOKENS = 45  # what the note on a cut takes
TINY_TOKENS = 12  # less than any such note, so a cut would save nothing
END_SHARE = 4  # a quarter of what is kept comes from the end, where conclusions and errors stand
Mark = Callable[[int, int, int, int], str]  # a text's index, where its gap begins and ends, its whole length


def plain_mark(index: int, start: int, end: int, length: int) -> str:
    return f"{CUT} {end - start:,} of {length:,} characters are left out here.]"


def shares(sizes: Sequence[int], total: int) -> list[int]:
    """Equal shares of `total`, where what a small one does not need goes to the others."""
    given, left = list(sizes), max(total, 0)
    for served, index in enumerate(sorted(range(len(sizes)), key=sizes.__getitem__)):
        given[index] = min(sizes[index], left // (len(sizes) - served))
        left -= given[index]
    return given


def head(text: str, tokens: int) -> str:
    """As much of the start of a text as fits."""
    while text and (size := estimate_tokens(text)) > tokens:
        text = text[: max(len(text) * tokens // (size + 1), 0)]
    return text


def tail(text: str, tokens: int) -> str:
    return head(text[::-1], tokens)[::-1]


def cut(
    texts: Sequence[str],
    *,
    tokens: int | None = None,
    chars: Sequence[int] | None = None,
    mark: Mark = plain_mark,
) -> list[str]:
    """The texts within `tokens` in all and `chars` each. A cut one keeps its beginning and its end."""
    limits = list(chars or map(len, texts))
    ends = [_ends(text, limit) for text, limit in zip(texts, limits, strict=True)]
    if tokens is not None and sum(sizes := [estimate_tokens(a + b) for a, b in ends]) > tokens:
        for index, share in enumerate(shares(sizes, tokens - MARK_TOKENS * len(texts))):
            if sizes[index] > max(share, TINY_TOKENS):
                first, last = ends[index]
                last = tail((last or first)[-share * 4 :], share // END_SHARE)
                ends[index] = head(first[: len(texts[index]) - len(last)], share - share // END_SHARE), last
    return [
        text
        if len(first) + len(last) == len(text)
        else f"{first}\n{mark(index, len(first), len(text) - len(last), len(text))}\n{last}"
        for index, (text, (first, last)) in enumerate(zip(texts, ends, strict=True))
    ]


def clip(text: str | None, chars: int) -> str:
    return cut([text or ""], chars=[chars])[0]


def _ends(text: str, chars: int) -> tuple[str, str]:
    if len(text) <= chars:
        return text, ""
    last = chars // END_SHARE
    return text[: chars - last], text[len(text) - last :]


def truncate_to_fit(
    render: Callable[[list[str]], Request],
    texts: Sequence[str],
    token_budget: int,
    *,
    chars: Sequence[int] | None = None,
    mark: Mark = plain_mark,
) -> Request:
    """The request with its texts cut to fit the token budget. Nothing else in it is ever cut."""
    request = render(cut(texts, chars=chars, mark=mark))
    if request_tokens(request) <= token_budget:
        return request
    frame = request_tokens(render([""] * len(texts)))
    return render(cut(texts, tokens=token_budget - frame, chars=chars, mark=mark))
