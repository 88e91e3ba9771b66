"""Estimates a model's rate limit, from its server's headers or else from its 429s, and paces requests to it.

It does no I/O: the limiter passes in the time and what the server said.
"""

import math
import re
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice, takewhile

# For each quota: the header, with a gap for "limit", "remaining" or "reset", and what a request takes of it
HEADERS = {
    "x-ratelimit-{}-requests": "request",
    "x-ratelimit-{}-tokens": "tokens",
    "anthropic-ratelimit-requests-{}": "request",
    "anthropic-ratelimit-input-tokens-{}": "tokens",
    "anthropic-ratelimit-output-tokens-{}": "nothing",  # it is counted as the reply is written
}
DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|$)")
SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}

# With no headers, a refusal cuts the rate and each request raises it. These settle at about 2% refused.
CUT, RISE = 0.92, 1.002
HEALTHY_STREAK, FAST_RISE = 60, 1.05  # so many requests with no refusal mean that the estimate is too low
FIRST_PAUSE, MAX_PAUSE = 0.1, 8.0  # after refusals in a row that name no wait
GUESS_PAUSE = 0.5
IN_A_ROW = 4  # refusals of one kind that are taken for a pattern
UNLIMITED = 5000.0  # requests a second


@dataclass(slots=True)
class Sent:
    """One request, with the totals that include it."""

    time: float
    requests: int
    tokens: int
    size: int  # its own tokens
    weight: float  # in average requests
    accepted: bool = True  # until it is refused


@dataclass(slots=True)
class Bucket:
    """A token bucket, as the headers of one response describe it."""

    takes: str
    level: float
    time: float  # of that level
    capacity: float
    refill: float  # a second
    sent: Sent  # the request whose response it was

    def delay(self, tokens: int, now: float) -> float:
        # Requests overtake each other on the way, so a little is left in the bucket.
        wanted = min(self._cost(tokens) + self.refill * 0.1, self.capacity)
        return (wanted - self._level(now)) / self.refill

    def take(self, tokens: int, now: float) -> None:
        self.level, self.time = self._level(now) - self._cost(tokens), now

    def _level(self, now: float) -> float:
        return min(self.level + self.refill * (now - self.time), self.capacity)

    def _cost(self, tokens: int) -> int:
        return {"request": 1, "tokens": tokens}.get(self.takes, 0)


class RateLimit:
    def __init__(self) -> None:
        self.rate: float | None = None  # average requests a second; None until a request is refused
        self._buckets: dict[str, Bucket] = {}
        self._requests = self._tokens = 0  # sent so far
        self._recent: deque[Sent] = deque(maxlen=2000)
        self._refusals: deque[Sent] = deque(maxlen=20)  # the latest, while requests have been waiting
        self._next = -math.inf  # when the next request may go
        self._streak = self._in_a_row = self._sent_at_refusal = self._unexplained = 0
        self._sustained = 0.0  # the best rate that was measured between refusals

    @property
    def has_headers(self) -> bool:
        return bool(self._buckets)

    def delay(self, tokens: int, now: float) -> float:
        """The seconds until a request of this size may be sent."""
        return max([self._next - now, *(bucket.delay(tokens, now) for bucket in self._buckets.values())])

    def send(self, tokens: int, now: float) -> Sent:
        self._requests, self._tokens = self._requests + 1, self._tokens + tokens
        # The limit may be on requests or on tokens, so a request weighs half by each.
        weight = 0.5 + 0.5 * tokens * self._requests / max(self._tokens, 1)
        self._recent.append(sent := Sent(now, self._requests, self._tokens, tokens, weight))
        for bucket in self._buckets.values():
            bucket.take(tokens, now)
        if self.rate:
            if now > self._next + 1:  # demand is below the limit, so the next refusal says nothing of it
                self._refusals.clear()
            self._streak += 1
            self.rate *= FAST_RISE if self._streak > HEALTHY_STREAK else RISE
            self._next = max(self._next, now - 0.05) + weight / self.rate
            self.rate = self.rate if self.rate < UNLIMITED else None
        return sent

    def read_headers(self, sent: Sent, headers: Mapping[str, str], now: float) -> None:
        for name, takes in HEADERS.items():
            try:
                limit, remaining = (float(headers[name.format(part)]) for part in ("limit", "remaining"))
            except (KeyError, ValueError):
                continue
            old = self._buckets.get(name)
            if (
                not 0 < limit < math.inf
                or not math.isfinite(remaining)
                or (old and old.sent.requests > sent.requests)
            ):
                continue
            # A limit is for a minute, unless the time until it is full again shows a longer period.
            reset = _seconds(headers.get(name.format("reset"), ""))
            refill = limit / 60
            if reset > 61:
                refill = min(refill, max((limit - remaining) / reset, limit / 86_400))
            own = {"request": 1, "tokens": sent.size}.get(takes, 1)
            capacity = max(remaining + own, old.capacity if old else 1)
            later = {"request": self._requests - sent.requests, "tokens": self._tokens - sent.tokens}
            level = min(remaining + refill * (now - sent.time) - later.get(takes, 0), capacity)
            self._buckets[name] = Bucket(takes, level, now, capacity, refill, sent)

    def refuse(self, sent: Sent, now: float, retry_after: float | None) -> None:
        """A 429. Requests that were sent before the last one came back count as part of that one."""
        sent.accepted = False
        if sent.requests <= self._sent_at_refusal:
            return
        passed = self._accepted(self._sent_at_refusal, sent.requests) > 0
        self._in_a_row = 0 if passed else self._in_a_row + 1
        self._sent_at_refusal = self._requests
        if self._in_a_row >= IN_A_ROW:  # an outage, which says nothing of the rate
            self.rate = self._sustained or None
        elif (passed or self.rate) and not self._is_noise():
            self._streak = 0
            self._lower_rate(sent)
        self._refusals.append(sent)
        wait = retry_after or min(FIRST_PAUSE * 2 ** min(self._in_a_row, 10), MAX_PAUSE)
        # While the rate is a guess, a pause lets the quota refill, and so shows how fast it does.
        self._next = max(self._next, now + wait, now + GUESS_PAUSE * bool(self.rate and not self._sustained))

    def _is_noise(self) -> bool:
        """A busy provider refuses some requests at any rate. Slowing down then does not stop them."""
        last = list(islice(reversed(self._recent), 20))
        if sum(not each.accepted for each in last) > len(last) / 4:
            self._sustained, self._unexplained = self._sustained * 0.9, 0
        elif self._unexplained < IN_A_ROW:
            slowed = self.rate and self.rate < self._sustained * 0.95
            self._unexplained = self._unexplained + 1 if slowed else 0
        return self._unexplained >= IN_A_ROW

    def _lower_rate(self, refused: Sent) -> None:
        if not self.rate:  # what got through includes the server's burst, so half of it is a first guess
            ages = [refused.time - each.time for each in self._recent if each.accepted]
            self.rate = max(1.0, *(sum(0 <= age < span for age in ages) / span / 2 for span in (1, 10, 60)))
            return
        self._sustained = max(self._sustained * 0.998, self._refill(refused, 10, 0) or 0)
        at_most = self._refill(refused, 0, 1) or self.rate
        self.rate = max(min(self.rate * CUT, at_most), self._sustained * 0.85)

    def _refill(self, refused: Sent, least: int, margin: int) -> float | None:
        """The quota was used up at each refusal, so what passed between two of them is what it refills."""
        for before in reversed(self._refusals):
            accepted = self._accepted(before.requests, refused.requests)
            if before.time < refused.time and accepted >= least:
                return (accepted + margin) / (refused.time - before.time)
        return None

    def _accepted(self, after: int, until: int) -> float:
        """The weight of what was accepted between two requests, which are given by their numbers."""
        later = takewhile(lambda each: each.requests > after, reversed(self._recent))
        return sum(each.weight for each in later if each.accepted and each.requests < until)


def _seconds(reset: str) -> float:
    """OpenAI and Groq write a duration such as "2m59.56s", and Anthropic a time."""
    if "T" not in reset:
        return sum(float(number) * SECONDS[unit] for number, unit in DURATION.findall(reset))
    try:
        return datetime.fromisoformat(reset).timestamp() - time.time()
    except ValueError:
        return 0
