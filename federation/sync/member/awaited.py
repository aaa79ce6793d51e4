"""What a reconcile waits for. The lane arms it, and queues the owner again when it comes."""

from dataclasses import dataclass

from federation.api.kinds import Ref


@dataclass(frozen=True, slots=True)
class Delay:
    seconds: float


@dataclass(frozen=True, slots=True)
class CopyChange:
    """That object comes, goes or changes owner on the member. This also resets the backoff."""

    ref: Ref


@dataclass(frozen=True, slots=True)
class Handover:
    """That object passes a copy on. It is queued, since it may be waiting for something else."""

    giver: Ref


@dataclass(frozen=True, slots=True)
class CacheSync:
    """A watch that the order needs has synced, or has failed for long enough to be reported."""


@dataclass(frozen=True, slots=True)
class HostRecord:
    """The host has stored that the member may hold the copy."""


@dataclass(frozen=True, slots=True)
class NewOrder:
    """The order under way is outdated, and the next one has been or will be queued."""


Awaited = Delay | CopyChange | Handover | CacheSync | HostRecord | NewOrder


class Interrupted(Exception):
    """A guard before a write has stopped the reconcile, which returns what is `awaited`."""

    def __init__(self, awaited: Awaited) -> None:
        self.awaited = awaited
