"""Lets an agent have its task planned and done in parts."""

from dataclasses import replace
from typing import Any

from planloom.agent.calls import Action
from planloom.agent.session import Session
from planloom.core.events import StepPlanned
from planloom.core.steps import StepState
from planloom.errors import BudgetSpent, PlanloomError, StoreError, ToolError
from planloom.models.protocol import ModelError, Schema
from planloom.models.roles import Role
from planloom.stages.context import StageContext
from planloom.stages.history import history_text
from planloom.stages.planner import valid_plan
from planloom.stages.shape import first_shape, workspace_shape
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.fan_out import await_children

SPLIT = Schema(
    "split_task",
    "Only if the task is too big for you.",
    {"type": "object", "properties": {}},
)
HAND_OVER = replace(
    SPLIT,
    description="Hands your task over, if it needs the same from many files, rows or pages, as for a table.",
)


async def sub_plan(context: StepContext, inner: Inner) -> StepOutput:
    session, step, agent = context.session, context.step, context.agent
    may_split = step.depth < session.state.rules.dag_max_plan_depth
    if may_split and agent.tools and not session.resources.roles[step.role].small:
        agent.actions = [_split_action(session, step)]
    return await inner()


async def hand_over_actions(session: Session, role: Role, step: StepState | None) -> list[Action]:
    """For the `react` agent, which gets `split_task` only if the workspace holds wide work."""
    if role.small or not session.state.rules.dag_max_plan_depth:
        return []
    made_tables = any(turn.tables for turn in (await session.load_memory()).turns)
    is_wide = made_tables or (await first_shape(session)).wide
    return [replace(_split_action(session, step), schema=HAND_OVER)] if is_wide else []


def _split_action(session: Session, step: StepState | None) -> Action:
    """With no step, as for a hedged turn, it is only offered."""

    async def split(arguments: dict[str, Any], call_id: str) -> str:
        assert step
        state = session.state
        effects = [effect.signature[:300] for effect in state.effects.calls.values() if effect.step is step]
        notes = [f"Done already, and not to be repeated: {'; '.join(effects)}"] if effects else []
        notes += [] if step.spec.item is None else [f"The part is for this item only: {step.spec.item}"]
        history = await history_text(session) if step.spec.kind == "react" else ""
        shape = await workspace_shape(session)
        try:
            context = StageContext(session, state.rounds[step.round - 1], history, notes, step, shape)
            planned, _ = await valid_plan(context, step.work)
        except (BudgetSpent, StoreError, ModelError):
            raise
        except PlanloomError as error:
            raise ToolError(f"The task could not be split, so do it yourself. {error}") from None
        await_children(session, step, (_as_part(step, each) for each in planned))
        return "\n\n".join(
            f"## {part.task} ({part.status})\n{part.error or part.result}" for part in step.children
        )

    return Action(SPLIT, split, optional=True)


def _as_part(step: StepState, planned: StepPlanned) -> StepPlanned:
    """A sub-plan is resolved as round 0; here its steps get their ids, and what their parent was given."""
    resolved = zip(planned.dependencies, planned.dependency_rounds, strict=True)
    own = {need: f"{step.id}/{need}" for need, round_ in resolved if round_ == 0}
    given = () if planned.columns and step.spec.kind == "react" else step.needs  # its last answer is no input
    needs = {need.id: need.round for need in given} | dict.fromkeys(own.values(), step.round)
    return planned.model_copy(
        update={
            "step_id": f"{step.id}/{planned.step_id}",
            "round": step.round,
            "parent": step.id,
            **step.spec.model_dump(include={"tools", "instructions"}),
            "partial": planned.partial or step.spec.partial,
            "dependencies": tuple(needs),
            "dependency_rounds": tuple(needs.values()),
            "for_each": own.get(planned.lister or "", planned.for_each),
        }
    )
