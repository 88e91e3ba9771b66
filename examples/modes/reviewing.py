"""Runs a goal, and puts each of its questions to whoever is at the terminal."""

import asyncio

from planloom import Engine, PlanloomError, RunResult


async def run_with_reviews(engine: Engine, goal: str, mode: str) -> RunResult:
    run = await engine.start(goal, mode=mode)
    while (result := await run.result()).status == "waiting":
        question = result.approvals[0]
        if question.document:
            print(
                f"{question.document}\nYou can edit {engine.workspace / question.subject} before you answer."
            )
        for step in question.plan.steps if question.plan else ():
            print(f"{step.id} (after {', '.join(step.dependencies) or 'nothing'}): {step.task}")
        comment = await asyncio.to_thread(
            input, f"Enter approves {question.subject}; a comment sends it back: "
        )
        try:
            await run.answer(question.approval_id, granted=not comment, comment=comment)
        except PlanloomError as error:  # such as an edit that leaves a criterion unserved
            print(error)
    print(f"{result.answer or result.error}\n\nThe files are in {engine.workspace}")
    return result
