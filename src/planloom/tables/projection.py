"""Projects a table's tokens, cost and time from its packed requests and a small sample."""

import math
from dataclasses import astuple, dataclass
from operator import add

from planloom.core.messages import Usage
from planloom.core.table import Estimate
from planloom.models.roles import Role

SAMPLE = 5  # items
SIDE_BY_SIDE, SMALL_SIDE_BY_SIDE = 32, 1  # a guess, since the limiter finds the real number only under load


@dataclass(frozen=True)
class Load:
    """Requests as they will be packed, by our own count."""

    items: int = 0
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0  # a guess

    def __add__(self, other: "Load") -> "Load":
        return Load(*map(add, astuple(self), astuple(other)))


def projected(role: Role, load: Load, sample: Load, used: Usage, counted: int, seconds: float) -> Estimate:
    """The sample `used` this, for requests that we `counted` at so many tokens. `load` includes it."""
    input_tokens = round(load.input_tokens * (used.input_tokens / counted if counted else 1))
    output_tokens = round(load.output_tokens * (used.output_tokens / sample.output_tokens or 1))
    each = role.cost(
        input_tokens // load.requests, output_tokens // load.requests
    )  # a long prompt costs more
    longer = (load.output_tokens / load.requests) / (sample.output_tokens / sample.requests)
    at_once = SMALL_SIDE_BY_SIDE if role.small or role.serial else SIDE_BY_SIDE
    at_once = min(at_once, role.config.options.max_requests or at_once)
    waves = math.ceil(load.requests / at_once) / math.ceil(sample.requests / at_once)
    return Estimate(
        items=load.items,
        sample=(),
        tokens=max(input_tokens + output_tokens, used.input_tokens + used.output_tokens),
        cost=None if each is None else each * load.requests,
        seconds=round(seconds * longer * waves, 1),
    )
