"""One object for each kind and first writer, all edited at once on one member."""

import asyncio
import itertools
import json
import random
import time
from collections import Counter
from contextlib import suppress
from copy import deepcopy

from federation.admin import installation
from federation.api import kinds
from federation.api.names import SYSTEM_NAMESPACE
from federation.kube.errors import ApiError, Conflict
from federation.kube.informer import Informer
from federation.kube.tasks import gathered, loops
from hack.tools.walk import oracle, others
from hack.tools.walk.choices import Choices
from hack.tools.walk.templates import GADGET_CRD, TEMPLATES

_AT_ONCE = 12
_STEPS_EACH = 12


class Finding(Exception):
    pass


class Walk:
    def __init__(self, host, member, namespace, seed, patience=30):
        """`member` is a cluster of the sandbox. The controller must run."""
        self.host, self.member, self.namespace = host, member, namespace
        self.seed, self.patience = seed, patience
        self.counts = Counter()
        self.findings = []
        self.bundles = Informer(
            host, kinds.BUNDLE.path(SYSTEM_NAMESPACE), lambda b: b, lambda *_: None
        )
        self._objects = []

    async def run(self, steps, most_findings=1):
        """Returns what it found. Each object has dice of its own, so a seed repeats its edits."""
        client = self.member.client
        await installation.apply_crds(client, [GADGET_CRD])
        with suppress(Conflict):
            await client.create(kinds.NAMESPACE.path(), kinds.NAMESPACE.new(self.namespace))
        pairs = [(kind, first) for first in others.FIRST_WRITERS for kind in TEMPLATES]
        each = max(1, min(_STEPS_EACH, steps // len(pairs)))
        lengths = [min(each, steps - done) for done in range(0, steps, each)]
        waiting = enumerate(zip(lengths, itertools.cycle(pairs)))

        async def work():
            for number, (length, (kind, first)) in waiting:
                if len(self.findings) >= most_findings:
                    return
                self._objects.append(walked := _Walked(self, kind, number))
                try:
                    await walked.run(first, length)
                except Finding as finding:
                    self.findings.append(walked.account(finding))

        async with loops(self.bundles.run()):
            await gathered(work() for _ in range(_AT_ONCE))
        return self.findings

    async def clean(self):
        """Remove the copies that are in no namespace. The controller must have stopped."""
        for walked in self._objects:
            if not walked.kind.namespaced:
                await self.member.client.delete(walked.path)


class _Walked:
    def __init__(self, walk, kind, number):
        self.walk, self.kind, self.client = walk, kind, walk.member.client
        self.name = f"{walk.namespace}-{number}"
        self.collection = kind.path(walk.namespace)
        self.path = kind.path(walk.namespace, self.name)
        self._dice = random.Random(f"{walk.seed} {number}")
        self._choices = Choices(random.Random(f"edits {walk.seed} {number}"))
        self._removes = self._dice.random() < 0.4
        self._story, self._accepted = [], []
        self._uid = self._created = None
        self._stays, self._drift = set(), set()

    def account(self, finding):
        return "\n  ".join([f"{self.kind.kind} {self.name}: {finding}", *self._story[-4:]])

    async def run(self, first, steps):
        await self._next_template()
        if first:
            await self._start_from(first)
        for step in range(steps):
            if step:
                if self._dice.random() < 0.5:
                    await self._disturb()
                await self._next_template()
            await self._edit()
            self.walk.counts["steps"] += 1

    async def _next_template(self):
        """The next one that a plain create accepts, and what that create gives."""
        while True:
            if self._created:
                self._choices.change()
            template = self._choices.render(TEMPLATES[self.kind])
            identity = self.kind.new(self.name, self.walk.namespace * self.kind.namespaced)
            template |= identity | {"metadata": template["metadata"] | identity["metadata"]}
            twin = template | {"metadata": template["metadata"] | {"name": f"{self.name}-new"}}
            try:
                self._created = await self.client.create(self.collection, twin, dryRun="All")
            except ApiError as error:
                if error.code != 422:
                    raise
                self.walk.counts["invalid templates passed over"] += 1
                self._choices.change()
                continue
            self._accepted.append(template)
            return

    async def _start_from(self, first):
        obj = deepcopy(self._accepted[-1])
        others.add_foreign(obj, "foreign-at-adoption", self._dice)
        try:
            await first(self.client, self.collection, obj)
        except ApiError:  # No apply takes a repeated key.
            await (first := others.kubectl_apply)(self.client, self.collection, obj)
        self._story.append(f"made by {first.__name__}")
        self._uid = (await self.client.get(self.path))["metadata"]["uid"]
        self._stays.add("foreign-at-adoption")

    async def _edit(self):
        walk, template = self.walk, self._accepted[-1]
        self._story.append(f"edited to {json.dumps(template)}")
        spec = {"placement": {"clusters": [{"name": walk.member.name}]}, "templates": [template]}
        spec |= {"drift": "Remove"} if self._removes else {}
        if len(self._accepted) == 1:
            bundle = kinds.BUNDLE.new(self.name, spec=spec)
            bundle = await walk.host.create(kinds.BUNDLE.path(SYSTEM_NAMESPACE), bundle)
        else:
            change = [{"op": "add", "path": "/spec", "value": spec}]
            bundle = await walk.host.patch(kinds.BUNDLE.path(SYSTEM_NAMESPACE, self.name), change)
        generation = bundle["metadata"]["generation"]

        async def unapplied():
            status, entry = self._status()
            if (
                status.get("observedGeneration") == generation
                and entry.get("stalled")
                and entry.get("status")
            ):
                raise Finding(f"a create accepts it, but it is stalled: {entry['message']}")
            return entry.get("appliedGeneration") != generation and f"it is not applied: {entry}"

        await self._until_right(unapplied, 0.01)
        # Applied is a claim about now, so the copy gets no time to become right.
        if wrong := await self._wrong(may_be_new="kubefed.io/recreate" in json.dumps(template)):
            raise Finding(f"applied, but {wrong}")
        await self._until_right(self._misreported, 0.01)

    def _status(self):
        status = self.walk.bundles.items.get((SYSTEM_NAMESPACE, self.name), {}).get("status", {})
        return status, next(iter(status.get("clusters", ())), {})

    async def _wrong(self, *, may_be_new=False):
        if (copy := await self.client.find(self.path)) is None:
            return "there is no copy"
        if self._uid not in (None, copy["metadata"]["uid"]):
            if not may_be_new:
                raise Finding("the copy was deleted")
            self._stays, self._drift = set(), set()
        self._uid = copy["metadata"]["uid"]
        wrong = oracle.differences(self._accepted[-1], self._created, copy)
        found, wanted = oracle.foreign_names(copy), self._stays | self._drift
        if found != wanted:
            wrong.append(f"of others' fields it has {sorted(found)}, and not {sorted(wanted)}")
        return "; ".join(wrong)

    async def _misreported(self):
        drift = self._status()[1].get("drift", [])
        named = {name for name in self._stays | self._drift if any(name in path for path in drift)}
        return named != self._drift and f"the drift is {drift}, and not {sorted(self._drift)}"

    async def _until_right(self, wrong, pause):
        deadline = time.monotonic() + self.walk.patience
        while words := await wrong():
            if time.monotonic() > deadline:
                raise Finding(f"after {self.walk.patience} s, {words}")
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, 0.2)

    async def _disturb(self):
        ways = (
            [self._tamper] * 4 + [self._share] * 2 + [self._inject, self._add_by_hand, self._delete]
        )
        way = self._dice.choice(ways + [self._undo] * 2 * self._removes)
        with suppress(ApiError):  # The member's server does not take every change.
            await way()
            self.walk.counts[way.__name__.strip("_")] += 1
        await self._until_right(self._wrong, 0.05)
        await self._until_right(self._misreported, 0.01)

    async def _update(self, manager, change):
        seed = self._dice.random()
        while True:
            before = await self.client.get(self.path)
            change(copy := deepcopy(before), random.Random(seed))
            with suppress(Conflict):
                await self.client.replace(self.path, copy, fieldManager=manager)
                changes = oracle.differences({}, before, copy)
                self._story.append(f"{manager} wrote: {'; '.join(changes)}")
                return

    async def _tamper(self):
        manager = self._dice.choice(("kubectl-edit", "operator"))
        await self._update(
            manager, lambda copy, dice: others.tamper(copy, self._accepted[-1], dice)
        )

    async def _share(self):
        await others.server_side_apply(self.client, self.collection, self._accepted[-1], "flux")
        self._story.append("flux applied the same")

    async def _inject(self):
        name = f"foreign-{len(self._accepted)}-injected"
        await self._update("injector", lambda copy, dice: others.add_foreign(copy, name, dice))
        self._stays.add(name)

    async def _add_by_hand(self):
        name = f"foreign-{len(self._accepted)}-by-hand"
        await self._update("kubectl-patch", lambda copy, dice: others.add_foreign(copy, name, dice))
        self._drift |= set() if self._removes else {name}

    async def _undo(self):
        earlier = self._dice.choice(self._accepted)
        await self._update("kubectl", lambda copy, dice: others.go_back(copy, earlier))
        self._stays &= oracle.foreign_names(await self.client.get(self.path))

    async def _delete(self):
        await self.client.delete(self.path)
        self._story.append("deleted on the member")
        self._uid, self._stays, self._drift = None, set(), set()
