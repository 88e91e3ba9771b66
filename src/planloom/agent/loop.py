"""The ReAct loop: a model turn, its tool calls, and again. All that it knows is in the step's journal."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from planloom.agent import compaction, giving_up
from planloom.agent.calls import Action, Calls
from planloom.agent.images import MAX_IMAGES_A_REQUEST
from planloom.agent.middleware.continuation import MAX_PIECES
from planloom.agent.outcomes import StepFailed, optional_call
from planloom.agent.paging import READ_RESULT, paging_action
from planloom.agent.prose_calls import KEEP_REPLY, PROSE, unmade_calls
from planloom.agent.selection import (
    definitions,
    more_tools_action,
    more_tools_schema,
    offered_at_first,
    select_tools,
)
from planloom.agent.session import NO_LISTENER, Session
from planloom.agent.transcript import Transcript
from planloom.agent.turn_limit import check_turns
from planloom.core.events import StepNote
from planloom.core.messages import Message, Reply
from planloom.core.state import with_follow_ups
from planloom.core.steps import StepState
from planloom.models.protocol import Listener, ModelError, Request, Schema
from planloom.models.roles import Role
from planloom.models.tokens import estimate_tokens, request_tokens
from planloom.tools.base import Tool

RETRIES_WHEN_CUT = RETRIES_FOR_PROSE = 2
CUT_OFF = "Your tool call passed the output limit and was not run. Make it shorter, or split it into several."
FOLLOW_UP = (
    "The user has written since you began. Change or drop your work if this calls for it. "
    "Do not take up anything new in it: that comes afterwards."
)

FirstMessages = tuple[list[Message], bool]  # and whether anything in them was cut


@dataclass
class AgentConfig:
    """What makes one step's agent differ from another's."""

    first_messages: Callable[[int], Awaitable[FirstMessages]]  # given the tokens that it may take
    tools: Mapping[str, Tool]
    max_turns: int
    resumable: bool = False  # at the turn limit, the run stops and the step does not fail
    actions: Sequence[Action] = ()
    instructions: list[str] = field(default_factory=list)  # they end the system prompt
    checks_result: bool = True
    listener: Listener = NO_LISTENER  # hears turns that may be the final one
    news: Callable[[], StepNote | None] = lambda: None  # asked before each turn
    # Each may send a result back with a note; it is told whether a turn is left for that.
    reviews: list[Callable[[str, bool], Awaitable[StepNote | None]]] = field(default_factory=list)


class Agent:
    def __init__(self, session: Session, step: StepState, config: AgentConfig) -> None:
        self._session, self._step, self._config = session, step, config
        self._role = session.resources.roles[step.role]
        self._calls = Calls(session, step, config.tools)
        self._builder = RequestBuilder(session, self._role, config, step)
        self._transcript = self._builder.transcript
        self._took_turn = False

    async def run(self) -> str:
        """The step's result. Raises `StepFailed` or `Paused`."""
        if self._builder.first_tools is None and self._transcript.update().tools is None:
            await select_tools(self._session, self._step, self._config.tools)
        while True:
            transcript = self._transcript.update()
            turn_left = transcript.turns_left(self._config.max_turns) > 0
            if reply := transcript.final_reply():
                if (result := await self._conclude(transcript, reply, turn_left)) is not None:
                    return result
            elif call := transcript.reported_failure():
                raise giving_up.failure_of(call, transcript.turns[-1].reply.text)
            elif transcript.notes("prose") and transcript.only_call(KEEP_REPLY.name):
                return await self._reviewed(transcript.result(), False) or ""
            elif not (turn_left or self._config.resumable):
                raise StepFailed(
                    f"It had not finished after {self._config.max_turns} turns, which is its limit."
                )
            elif calls := transcript.unanswered():
                self._calls.actions = self._actions()
                await self._calls.run(calls)
            elif transcript.sent_back():
                with optional_call():
                    await self._take_turn()
                    continue
                return await self._reviewed(transcript.result(), False) or ""  # the first result stands
            else:
                if self._config.resumable:
                    check_turns(self._session, self._step, transcript, self._config.max_turns)
                await self._take_turn()

    async def _conclude(self, transcript: Transcript, reply: Reply, turn_left: bool) -> str | None:
        """The result if this reply ends the step; otherwise the model is told why it does not."""
        if reply.is_cut_text and not self._took_turn and transcript.turns[-1].pieces < MAX_PIECES:
            await self._take_turn(begun=reply)  # the run was interrupted before it was continued
            return None
        if reply.finish == "length":
            if not reply.tool_calls or not turn_left or transcript.notes("retry") >= RETRIES_WHEN_CUT:
                raise StepFailed("Its reply was cut off at the model's output limit.")
            self._session.record(self._step.event(StepNote, kind="retry", content=CUT_OFF))
            return None
        made = [call for call, _ in transcript.made()]
        if not (unmade := ", ".join(unmade_calls(reply.text, self._config.tools, made))):
            return await self._reviewed(transcript.result(), turn_left)
        if not turn_left or transcript.notes("prose") >= RETRIES_FOR_PROSE:
            raise StepFailed(f"It wrote calls of {unmade} as text, and did not make them.")
        self._config.listener.restart()
        self._session.record(self._step.event(StepNote, kind="prose", content=PROSE.format(tools=unmade)))
        return None

    async def _reviewed(self, result: str, turn_left: bool) -> str | None:
        for review in self._config.reviews:
            if note := await review(result, turn_left):
                self._config.listener.restart()
                self._session.record(note)
                return None
        return result

    async def _take_turn(self, begun: Reply | None = None) -> None:
        self._took_turn = True
        if not begun:
            self._add_news()
        ask = self._session.asker(self._role, self._step.work, "turn", begun)
        listener = self._config.listener
        request = await self._request()
        try:
            reply = await ask(request, listener)
        except ModelError as error:
            if error.kind != "overflow":
                raise
            self._session.shrink(self._role, request, error)
            reply = await ask(await self._request(), listener)
        if reply.tool_calls:
            listener.restart()

    def _add_news(self) -> None:
        if news := self._config.news():
            self._session.record(news)
        if unread := self._session.state.unread(self._step):
            content, read = with_follow_ups(FOLLOW_UP, unread), len(self._session.state.follow_ups)
            self._session.record(self._step.event(StepNote, kind="follow_up", content=content, count=read))

    async def _request(self) -> Request:
        """Compacts the transcript until the request fits."""
        builder = self._builder
        while True:
            request, token_budget = await builder.build(), self._session.token_budget(self._role)
            if request_tokens(request) <= token_budget and len(request.images) <= MAX_IMAGES_A_REQUEST:
                return request
            first, _ = await builder.first_messages()
            if not await compaction.compact(
                self._session, self._step, self._transcript, first, builder.space
            ):
                return request

    def _actions(self) -> dict[str, Action]:
        session, step, tools, builder = self._session, self._step, self._config.tools, self._builder
        actions = [
            *self._config.actions,
            paging_action(session, step, lambda: int(builder.space * compaction.TURN * 0.9)),
        ]
        if len(builder.offered()) < len(tools):
            actions.append(more_tools_action(session, step, tools, builder.offered))
        return {action.schema.name: action for action in actions if action.schema.name not in tools}


class RequestBuilder:
    """Builds the request for an agent's next turn. With no step yet, that is its first turn."""

    def __init__(
        self, session: Session, role: Role, config: AgentConfig, step: StepState | None = None
    ) -> None:
        self._session, self._role, self._config, self._step = session, role, config, step
        self.transcript = Transcript(step, checks=config.checks_result)
        self.first_tools = offered_at_first(session, role, step, config.tools)
        self._first_messages: dict[int, FirstMessages] = {}
        self._spaces: dict[int, int] = {}

    async def build(self) -> Request:
        first, was_cut = await self.first_messages()
        messages = self.transcript.update().messages(first, int(self.space * compaction.TURN))
        tools = self._schemas(was_cut or self.transcript.was_cut)
        return Request(messages, tools=tools, grows=bool(self.offered()))

    async def first_messages(self) -> FirstMessages:
        if (space := self.space) not in self._first_messages:
            own = "".join(f"\n\n{text}" for text in self._config.instructions)
            tokens = int(space * compaction.FIRST_MESSAGES) - estimate_tokens(own)
            (system, *rest), was_cut = await self._config.first_messages(tokens)
            self._first_messages[space] = (
                [Message(role="system", content=system.content + own), *rest],
                was_cut,
            )
        return self._first_messages[space]

    @property
    def space(self) -> int:
        """What the tools' schemas leave for messages. It is settled once, so that a transcript only grows."""
        if (token_budget := self._session.token_budget(self._role)) not in self._spaces:
            schemas = request_tokens(Request([], tools=self._schemas(paging=True)))
            self._spaces[token_budget] = max(token_budget - schemas, token_budget // 4)
        return self._spaces[token_budget]

    def offered(self) -> list[str]:
        chosen = self.transcript.update().tools
        names = self.first_tools if chosen is None else chosen
        return [name for name in names or () if name in self._config.tools]

    def _schemas(self, paging: bool) -> list[Schema]:
        """`read_result` comes only with something to read, since every turn pays for every tool.

        A conversation has it from the start, or its second turn would miss the cache.
        """
        tools, offered = self._config.tools, self.offered()
        # A small model fills every parameter that it sees, so it gets the optional ones once it needs them.
        brief = self._role.small and all(r.whole for r in (self._step.tool_results() if self._step else ()))
        schemas = definitions([tools[name] for name in offered], brief)
        schemas += [KEEP_REPLY] if self.transcript.notes("prose") else []
        narrowed = self._step is not None and self._step.spec.offered_tools is not None
        actions = [each.schema for each in self._config.actions if not (narrowed and each.optional)]
        actions += [more_tools_schema(tools, offered)] if len(offered) < len(tools) else []
        actions += [READ_RESULT] if paging or self._session.state.conversation_id else []
        return [*schemas, *(each for each in actions if each.name not in tools), giving_up.SCHEMA]
