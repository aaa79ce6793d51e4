"""`federation status`: what is not where it should be, since when, and why."""

import asyncio
import gc
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import typer

from federation.admin.errors import Failure
from federation.admin.status.fleet_cache import FleetCache, recent_events
from federation.admin.status.overview import Overview, RecentEvents, narrowed
from federation.api import kinds
from federation.api.meta import Json, to_json
from federation.cli import views
from federation.cli.flags import AllNamespaces, Format, Namespace, Selector, show
from federation.cli.shared import HostFlags, command, group
from federation.cli.targets import NamedObject, Words, federated_targets, split
from federation.cli.terminal import Redrawn, Screen, write
from federation.kube.tasks import pause

_FRAME_SECONDS = 0.25

app = group()


@dataclass(frozen=True)
class _Page:
    view: Overview
    namespace: str
    target: NamedObject | None
    events: RecentEvents = field(default_factory=RecentEvents)

    def lines(self, screen: Screen, now: float) -> list[str]:
        if not self.target:
            return views.fleet(self.view, self.namespace, screen, now)
        if not self.view.objects:
            return views.notices(self.view, screen) + screen.wrap(f"{self.target} does not exist")
        return views.detail(self.view, self.view.objects[0], self.events, screen, now)

    def document(self) -> Json:
        events = None if self.events.error else to_json(self.events.items)
        return dict(to_json(self.view)) | ({"events": events} if self.target else {})

    def print(self, form: Format | None) -> None:
        if form:
            show([self.document()], form)
        write([] if form else self.lines(Screen.detect(), time.time()))


@command(app)
async def status(
    host: HostFlags,
    words: Words = None,
    namespace: Namespace = "",
    all_namespaces: AllNamespaces = False,
    selector: Selector = "",
    member: Annotated[
        list[str] | None, typer.Option(help="Only this member and its objects. May be repeated.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Keep it current.")] = False,
    output: Annotated[
        Format | None, typer.Option("--output", "-o", help="Print data in place of tables.")
    ] = None,
) -> None:
    """Show members and objects, trouble first, or one object in full.

    \b
    Examples:
      federation status -A
      federation status -n shop -l app=web --member eu-1 --watch
      federation status fdeploy/web -n shop
    """
    pairs, changed = split(words or ()), asyncio.Event()
    name = pairs[0][1] if pairs else ""
    if len(pairs) > 1 or (name and (selector or all_namespaces)):
        raise Failure("name one object, without -l or -A; or select several with those flags")
    async with host.connect() as client:
        targets = await federated_targets(client, host, pairs, namespace, spaces=True)
        scope = targets[0].namespace if targets else namespace or host.access.namespace or "default"
        scope, target = "" if all_namespaces else scope, targets[0] if name else None
        if target:
            await target.get(client)
        fleet_cache = FleetCache(
            client,
            host.kubefed_namespace,
            namespace=scope,
            selector=selector,
            name=name,
            only=[found.kind for found in targets] or None,
            changed=changed.set,
        )

        async def page(whole: Overview) -> _Page:
            view = narrowed(whole, member, keep_objects=bool(target)) if member else whole
            if target and view.objects:
                return _Page(view, scope, target, await recent_events(client, view.objects[0]))
            return _Page(view, scope, target)

        if not watch:
            gc.disable()  # Searching thousands of fresh objects for cycles costs more than they do.
            try:
                whole = await fleet_cache.read()
                _check(fleet_cache, whole, member or ())
                (await page(whole)).print(output)
            finally:
                gc.enable()
            raise typer.Exit(1 if whole.stale else 0)
        async with fleet_cache.watching():
            _check(fleet_cache, fleet_cache.overview(), member or ())
            live, last = Redrawn(), None
            while True:
                now, screen = await page(fleet_cache.overview()), Screen.detect()
                if screen.width and not output:
                    live.show(now.lines(screen, time.time()), screen)
                # At a fixed time, so that ages alone do not repeat the page.
                elif (content := now.document() if output else now.lines(screen, 0)) != last:
                    if last is not None and output != Format.JSON:
                        write(["---"])
                    now.print(output)
                    last = content
                await asyncio.sleep(_FRAME_SECONDS)
                await pause(changed, 1 - _FRAME_SECONDS)


def _check(fleet_cache: FleetCache, view: Overview, members: Sequence[str]) -> None:
    if fleet_cache.is_all_forbidden():
        raise Failure("you may not list these objects; pass -n with a namespace of yours")
    if members and not view.stale and kinds.CLUSTER.plural_name not in view.forbidden:
        known = {m.name for m in view.members} | {c.member for r in view.objects for c in r.cells}
        if unknown := sorted(set(members) - known):
            raise Failure(f"there is no member {unknown[0]}; `federation status` lists them")
