"""HotpotQA on the real default model: planloom beside one Pydantic AI agent, with the same tool.

    python -m benchmarks.hotpot FILE.jsonl [--limit 15]

Each line of FILE has `question`, `answer` and `context`, as HotpotQA publishes them. One llama.cpp server
serves both engines, at temperature 0. Its chat template is ours, because the model's own drops tool calls.
"""

import argparse
import asyncio
import re
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pydantic_ai import Agent, UsageLimits
from pydantic_ai.exceptions import AgentRunError
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.usage import RunUsage

from planloom import Engine, tool
from planloom.common.settings import Settings
from planloom.evaluation.questions import Question, read_questions
from planloom.evaluation.runner import INSTRUCTIONS
from planloom.evaluation.scoring import is_correct
from planloom.models.local.library import Library
from planloom.models.local.llama import runtime
from planloom.models.local.model import LocalSettings

TASK = f"Look up each thing that the question names before you answer. {INSTRUCTIONS}"
KEY, MAX_TOKENS, MAX_TURNS = "benchmark", 400, 8
TEMPLATE = """<|im_start|>system
Reasoning Mode: /no_think

{{ messages[0].content if messages[0].role == "system" }}
{%- if tools %}

You may call these functions:
<tools>
{% for each in tools %}{{ each | tojson }}
{% endfor %}</tools>

Write each call as JSON within tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>
{%- endif %}<|im_end|>
{% for message in messages if message.role != "system" %}
{%- if message.role == "assistant" %}<|im_start|>assistant
<think>

</think>
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% else %}<|im_start|>user
{{ message.content }}<|im_end|>
{% endif %}
{%- endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
<think>

</think>
{% endif %}"""
Outcome = tuple[str, int, int, int]  # the answer, and its model calls, input tokens and output tokens


def look_up_in(question: Question) -> Callable[[str], str]:
    def look_up(name: str) -> str:
        """The encyclopedia's article on one person, place or thing."""
        wanted = set(re.findall(r"\w+", name.lower()))

        def fit(article: Any) -> tuple[float, int]:
            title, text = (set(re.findall(r"\w+", part.lower())) for part in (article.title, article.text))
            return len(wanted & title) / len(wanted | title), len(wanted & text)

        best = max(question.context, key=fit)
        return f"{best.title}: {best.text}"

    return look_up


async def with_planloom(question: Question, url: str) -> Outcome:
    with tempfile.TemporaryDirectory() as home:
        settings = {"LLM_BASE_URL": url, "LLM_API_KEY": KEY, "LLM_TEMPERATURE": "0", "PLANLOOM_HOME": home}
        settings |= {"LLM_MAX_OUTPUT_TOKENS": str(MAX_TOKENS), "REACT_MAX_ITERATIONS": str(MAX_TURNS)}
        settings |= {"LLM_MAX_REQUESTS": "1", "LLM_STALL_TIMEOUT": "900"}
        tools = [tool(look_up_in(question), read_only=True)]
        async with Engine(model="llamacpp:default", tools=tools, settings=settings) as engine:
            result = await engine.run(question.text, instructions=TASK)
    return result.answer, result.usage.calls, result.usage.input_tokens, result.usage.output_tokens


async def with_pydantic_ai(question: Question, url: str) -> Outcome:
    model = OpenAIChatModel("default", provider=OpenAIProvider(base_url=url, api_key=KEY))
    settings: Any = {"temperature": 0, "max_tokens": MAX_TOKENS}
    agent = Agent(model, tools=[look_up_in(question)], instructions=TASK, model_settings=settings)
    usage, limits = RunUsage(), UsageLimits(request_limit=MAX_TURNS)
    try:
        answer = (await agent.run(question.text, usage=usage, usage_limits=limits)).output
    except AgentRunError as error:
        answer = f"({type(error).__name__})"
    return answer, usage.requests, usage.input_tokens, usage.output_tokens


def serve() -> Any:
    local, xllamacpp = Settings().read(LocalSettings, "PLANLOOM_"), runtime()
    params = xllamacpp.CommonParams()
    params.model.path = str(Library(local.folder / "models", lambda *_: None).default())
    params.verbosity, params.api_keys, params.chat_template = -1, [KEY], TEMPLATE
    params.n_ctx, params.n_parallel, params.slot_prompt_similarity = 8192, 1, 0
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = local.threads
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    return xllamacpp.Server(params)


async def main(questions: list[Question]) -> None:
    server = serve()
    engines: dict[str, Callable[[Question, str], Awaitable[Outcome]]] = {
        "planloom": with_planloom,
        "Pydantic AI": with_pydantic_ai,
    }
    totals = {name: Counter[str]() for name in engines}
    for question in questions:
        for name, ask in engines.items():
            began = time.monotonic()
            answer, calls, read, written = await ask(question, f"{server.listening_address}/v1")
            right, seconds = int(is_correct(question, answer)), round(time.monotonic() - began)
            totals[name].update(right=right, seconds=seconds, calls=calls, read=read, written=written)
            print(f"{name:12}{'right' if right else 'WRONG'} {seconds:4} s  {calls} calls  {question.text}")
            print(f"{'':18}{answer[-160:]!r}, expected {question.answers[0]!r}", flush=True)
    for name, total in totals.items():
        means = ", ".join(
            f"{total[k] / len(questions):.1f} {k}" for k in ("seconds", "calls", "read", "written")
        )
        print(f"{name}: {total['right']} of {len(questions)} right; on average {means}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--limit", type=int, default=15)
    arguments = parser.parse_args()
    asyncio.run(main(list(read_questions(arguments.file))[: arguments.limit]))
