"""Classifies providers' errors, for both adapters."""

import re
import time
from collections.abc import Mapping
from typing import Any, Literal

from planloom.models.protocol import BadReply, Failure, ModelError, Throttled, Unavailable

MAX_QUOTE = 500
BILLING = re.compile(
    r"insufficient[_ ](quota|balance|credits)|enforced_spend_limit_reached|credit[_ ]balance|billing_"
    r"|(spend|usage)_limit_(exceeded|reached)|exceeded_current_quota|specified.{0,20} api usage limits"
    r"|quotaid\W+\w*perday|(requests|tokens|models)[ -]per[ -]day"
)
AUTH = re.compile(
    r"api[_ ]key[_ ](not valid|invalid|expired)|(invalid|incorrect)[_ ](x-)?api[_ -]key|authentication_error"
    r"|unrecognizedclient|expiredtoken"
)
OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|maximum (context|prompt) length|exceeds? (the )?context (window|limit)"
    r"|(prompt|input)( is)? too long|input token count|available context size|greater than the context length"
    r"|exceed_context_size|context size has been exceeded|request_too_large|reduce the length of the messages"
    r"|context length (is|of) only|exceeded (max )?context length|input tokens exceeded|of tokens allowed"
    r"|exceeded model token limit|context window exceeds|configured context size"
    r"|range of input length"
)
NUMBER = r"(\d{1,3}(?:,\d{3})+|\d{3,})"
WINDOW = re.compile(
    r"(?:maximum (?:context|prompt) length(?: is| of|:)|available context size \(|tokens >|tokens allowed \(?"
    r"|n_ctx\W+|context (?:window|limit|size)(?: of| is| \()|context length (?:is|of) only|model token limit:"
    rf"|too large for model with|\(tpm\): limit|range of input length should be \[1,) ?{NUMBER}"
)
EXCESS = re.compile(r"context length by (\d+) tokens")
MAX_TOKENS = r"max_?(?:completion_|output_?|new_)?tokens"
OUTPUT_LIMIT = re.compile(
    r"(?:tokens you requested exceeds? the model limit of"  # Bedrock
    rf"|{MAX_TOKENS}: \d+ >"  # Anthropic
    rf"|range of {MAX_TOKENS} (?:is|should be) \[\d+,"  # DeepSeek, Qwen
    rf"|{MAX_TOKENS} value of .{{0,80}}\(inclusive\) to"  # Gemini
    rf"|{MAX_TOKENS}\W.{{0,60}}?(?:at most|less than or equal to|<=|not exceed)"  # OpenAI, Groq and others
    rf")\W{{0,3}}{NUMBER}( \(exclusive)?"
)
IMAGE_LIMIT = re.compile(
    r"(?:supports up to|at most|you set image=) ?([1-9]\d*)(?: image| \(or defaulted)"
)  # Groq, vLLM
GARBLED = ("tool_use_failed", "output_parse_failed")  # Groq's codes, with a 400, for what a model wrote badly
# Every other reason, such as DeepSeek's `insufficient_system_resource` or vLLM's `abort`, is a failure.
FINISHES: dict[str, Literal["stop", "length", "refusal"]] = {
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation", "sensitive"), "refusal"),
}
BUSY = re.compile(r"rate[_ ]limit|overloaded|throttl|resource_exhausted|too many requests")
NO_MODEL = re.compile(r"model_not_found|not a valid model|model identifier is invalid|model not exist")
FILTERED = re.compile(r"content_filter|content_policy_violation|flagged|moderation")


class Overflow(ModelError):
    def __init__(self, message: str, window: int | None, excess: int | None = None) -> None:
        super().__init__("overflow", message)
        self.window = window  # the model's real window, where the server names it
        self.excess = excess  # or else, the tokens by which the prompt passed it


class OutputLimit(ModelError):
    """The request allows a longer reply than the model can write."""

    def __init__(self, message: str, limit: int) -> None:
        super().__init__("invalid", message)
        self.limit = limit


class ImageLimit(ModelError):
    def __init__(self, message: str, limit: int) -> None:
        super().__init__("invalid", message)
        self.limit = limit


class EmptyReply(BadReply):
    def __init__(self) -> None:
        super().__init__("The reply was empty.")


class ModelBug(ModelError):
    """A model object raised something of its own. Asking in another way would not help."""


class Rejected(ModelError):
    """A request that the endpoint will not take as it is. `features.py` may find the part to leave out."""

    def __init__(self, message: str, body: str) -> None:
        super().__init__("invalid", message)
        self.body = body  # the server's whole reply, in lower case


def finish_of(reason: str) -> Literal["stop", "length", "refusal"]:
    if finish := FINISHES.get(reason.lower()):
        return finish
    raise ModelError("transient", f"The reply ended early, with the finish reason '{reason[:100]}'.")


def failure(
    status: int | None, body: Any, headers: Mapping[str, str] | None = None, known: Failure | None = None
) -> ModelError:
    """The error for a response. With no `status`, the body came inside a 200 and may name its own.

    `known` is what pydantic-ai made of it.
    """
    if isinstance(body, list) and body:
        body = body[0]
    error = (body.get("error") or body.get("Error") or body) if isinstance(body, dict) else body
    fields = error if isinstance(error, dict) else {"message": error}
    if status is None and str(fields.get("code")).isdecimal():
        status = int(fields["code"])
    elif status is None and fields.get("type") == "invalid_request_error":
        status = 400
    text = str(body).lower()
    said = fields.get("message") or fields.get("Message") or error or "no details"
    if isinstance(metadata := fields.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter's
        said = f"{said}: {metadata['raw']}"
    words = " ".join(str(said).split())
    if len(words) > MAX_QUOTE:  # cut between words, since half a key would escape redaction
        words = words[:MAX_QUOTE].rpartition(" ")[0] + " …"
    quote = f"{status}: {words}" if status else words

    if fields.get("code") in GARBLED:  # first, since the body quotes the model, which may say anything
        return BadReply(f"The model's reply was malformed ({quote}).")
    if known == "billing" or status == 402 or BILLING.search(text):
        return ModelError("billing", f"The account is out of credit or quota ({quote}).")
    if status in (400, 403, None) and FILTERED.search(text):
        return ModelError("refusal", f"The provider declined the request ({quote}).")
    if status in (401, 403) or AUTH.search(text):
        return ModelError("auth", f"The API key was refused ({quote}).")
    if found := IMAGE_LIMIT.search(text):
        return ImageLimit(f"The request has too many images ({quote}).", int(found[1]))
    too_long = status == 413 or (status != 429 and OVERFLOW.search(text)) or "request too large" in text
    if known == "overflow" or too_long:
        window, excess = (_number(pattern.search(text)) for pattern in (WINDOW, EXCESS))
        return Overflow(f"The prompt is too long for the model ({quote}).", window, excess)
    if (found := OUTPUT_LIMIT.search(text)) and (limit := _number(found)):
        return OutputLimit(f"The model cannot write so long a reply ({quote}).", limit - bool(found[2]))
    wait = _wait({name.lower(): value for name, value in (headers or {}).items()}, text)
    if status in (429, 503, 529) or (status is None and BUSY.search(text)):
        busy = Throttled if status == 429 or (status is None and "overloaded" not in text) else Unavailable
        return busy(f"The server is busy or limits the rate ({quote}).", retry_after=wait)
    if NO_MODEL.search(text) or (status in (404, 405) and "support tool" not in text):
        return ModelError("setup", f"The server has no such model or route ({quote}).")
    if status and 300 <= status < 400:
        return ModelError("setup", f"The server redirects elsewhere ({status}), and is not followed.")
    # llama.cpp answers 500 to tools when it was started without a chat template for them.
    if status is None or status in (408, 409, 424) or (status >= 500 and "--jinja" not in text):
        return Unavailable(f"The server failed ({quote}).", retry_after=wait)
    return Rejected(f"The server rejected the request ({quote}).", text)


def _number(found: re.Match[str] | None) -> int | None:
    return int(found[1].replace(",", "")) if found else None


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    """The seconds that the server asks us to wait."""
    number = r"\d+(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, after := headers.get("retry-after", "")):
        return float(after)
    if after:
        from email.utils import mktime_tz, parsedate_tz

        if date := parsedate_tz(after):
            return max(mktime_tz(date) - time.time(), 0)
    delay = re.search(rf"retrydelay\W+({number})s", text)
    return float(delay[1]) if delay else None
