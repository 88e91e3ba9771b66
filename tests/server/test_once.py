"""Messages that are sent twice, or too late."""

import asyncio

from planloom.testing import ScriptedModel, call
from tests.helpers import until


def post(api, path, status, key, **body):
    return api.ok("POST", path, status, json=body, headers={"Idempotency-Key": key})


async def test_a_key_starts_one_run_even_on_another_server(serve):
    api, run = await serve(), {"goal": "Pay.", "mode": "direct", "conversation_id": "c"}
    await post(
        api, "/api/runs", 400, "one", **run, attachments=["uploads/none"]
    )  # a refusal does not use it up
    first, second = await asyncio.gather(*(post(api, "/api/runs", 201, "one", **run) for _ in range(2)))
    await api.done(first["run_id"])
    assert first == second == await post(await serve(), "/api/runs", 201, "one", **run)
    assert await post(api, "/api/runs", 201, "two", **run) != first
    assert len((await api.ok("GET", "/api/runs"))["runs"]) == 2


async def test_a_key_sends_one_follow_up(serve):
    api = await serve()
    await api.asked(run_id := await api.start(approve=True))
    for _ in range(2):
        await post(api, f"/api/runs/{run_id}/messages", 200, "one", content="Shorter.")
    assert (await api.reaches(run_id, "waiting"))["follow_ups"] == ["Shorter."]


async def test_a_run_that_is_being_cancelled_takes_no_follow_up(serve, hold):
    async def pay() -> str:
        """Pays."""
        await hold()
        return "Paid."

    api = await serve(ScriptedModel(steps={"step": [call("pay"), "Done."]}), [pay])
    run_id = await api.start()
    await hold.reached.wait()
    seq = (await api.state(run_id))["last_seq"]
    cancelling = asyncio.create_task(api.ok("POST", f"/api/runs/{run_id}/cancel"))

    async def is_heard():
        return (await api.state(run_id))["last_seq"] > seq

    await until(is_heard)
    asyncio.get_running_loop().call_later(0.3, hold.release)
    await post(api, f"/api/runs/{run_id}/messages", 409, "one", content="And the rent.")
    assert (await cancelling)["follow_ups"] == []
