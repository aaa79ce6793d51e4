"""A callback that raises loses no event, and is not held against the server."""

import asyncio

import pytest

from federation.kube.informer import Informer
from federation.kube.tasks import loops
from tests.support.world import until

KEY = ("", "a")


def version(number):
    return {"metadata": {"name": "a", "resourceVersion": str(number)}}


class Feed:
    """Hands an informer one list, and then the events that a test puts in."""

    def __init__(self, **options):
        self.lists, self.events = 0, asyncio.Queue()
        self.told, self.failures, self.error = [], 0, None
        self.informer = Informer(
            self,
            "/things",
            lambda obj: int(obj["metadata"]["resourceVersion"]),
            self.changed,
            **options,
        )

    def changed(self, key, old, new):
        if self.error:
            self.failures += 1
            raise self.error
        self.told.append((old, new))

    async def pages(self, *_, **__):
        self.lists += 1
        yield {"metadata": {"resourceVersion": "1"}, "items": [version(1)]}

    async def watch(self, path, query, deliver, **_):
        while True:
            deliver(await self.events.get())
            self.events.task_done()

    async def send(self, sort, number):
        self.events.put_nowait({"type": sort, "object": version(number)})
        await self.events.join()


@pytest.mark.parametrize(
    ("missed", "told"),
    [
        (["MODIFIED"], (1, 2)),
        (["MODIFIED", "MODIFIED"], (1, 3)),
        (["DELETED"], (2, None)),
        (["MODIFIED", "DELETED"], (1, None)),
        (["DELETED", "ADDED"], (2, 3)),
    ],
)
async def test_a_callback_hears_later_what_it_failed_on(missed, told):
    feed = Feed()
    async with loops(feed.informer.run()):
        await feed.informer.listed.wait()
        feed.error = OSError()
        for number, sort in enumerate(missed, 2):
            await feed.send(sort, number)
        feed.error = None
        await until(lambda: feed.told == [(None, 1), told], timeout=5)
        assert (feed.lists, feed.informer.synced, feed.informer.error) == (1, True, None)


async def test_so_does_one_that_fails_on_a_list_a_reply_or_a_change_of_state():
    states = []
    feed = Feed(state_changed=lambda: states.append(1) or 1 / (len(states) - 1))
    feed.error = KeyError()
    async with loops(feed.informer.run()):
        await feed.informer.listed.wait()
        feed.informer.learn(version(2))
        feed.error = None
        await until(lambda: feed.told == [(None, 2)] and len(states) == 2, timeout=5)
        assert (feed.lists, feed.informer.error) == (1, None)


async def test_an_informer_that_has_stopped_calls_nobody():
    feed = Feed()
    feed.error = KeyError()
    async with loops(feed.informer.run()):
        await feed.informer.listed.wait()
    assert feed.informer._failed[KEY].retry.cancelled()
