"""Lets an agent have its task planned and done in parts."""

from typing import Any

from planloom.agent.calls import Action
from planloom.agent.session import Session
from planloom.core.events import StepPlanned
from planloom.core.steps import StepState
from planloom.errors import BudgetSpent, PlanloomError, StoreError, ToolError
from planloom.models.protocol import ModelError, Schema
from planloom.stages.context import StageContext
from planloom.stages.planner import valid_plan
from planloom.steps.context import Inner, StepContext, StepOutput
from planloom.steps.fan_out import await_children

SPLIT = Schema(
    "split_task",
    "Only if the task is too big for you.",
    {"type": "object", "properties": {}},
)


async def sub_plan(context: StepContext, inner: Inner) -> StepOutput:
    session, step, agent = context.session, context.step, context.agent
    may_split = step.depth < session.state.rules.dag_max_plan_depth
    if may_split and agent.tools and not session.resources.roles[step.role].small:
        agent.actions = [_split_action(session, step)]
    return await inner()


def _split_action(session: Session, step: StepState) -> Action:
    async def split(arguments: dict[str, Any], call_id: str) -> str:
        state = session.state
        effects = [effect.signature[:300] for effect in state.effects.calls.values() if effect.step is step]
        notes = [f"Done already, and not to be repeated: {'; '.join(effects)}"] if effects else []
        notes += [] if step.spec.item is None else [f"The part is for this item only: {step.spec.item}"]
        try:
            planned, _ = await valid_plan(
                StageContext(session, state.rounds[step.round - 1], "", notes, step), step.work
            )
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
    needs = {need.id: need.round for need in step.needs} | dict.fromkeys(own.values(), step.round)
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
