import asyncio

from planloom import Image
from planloom.testing import call
from tests.cluster.rig import steps
from tests.cluster.test_failures import dismiss
from tests.helpers import text_of
from tests.pictures.samples import inline, plain


async def test_an_attached_picture_reaches_the_worker_that_resumes_the_run(rig, engine):
    rig.script(steps("a"), steps={"a": [call("send", key="a"), "Seen."]})
    first = await asyncio.to_thread(rig.worker)
    waiting = await engine.run("Look.", mode="dag", attachments=[Image(plain())], approve=True)
    assert waiting.status == "waiting"
    await dismiss(first)
    second = await asyncio.to_thread(rig.worker)
    assert (await engine.resume(waiting.run_id, approvals="grant")).status == "achieved"
    second.stop()
    turns = [request for request in rig.models.requests if request.purpose == "turn"]
    assert turns and all(inline(plain()) in text_of(turn) for turn in turns)
