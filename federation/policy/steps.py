"""The next step for one copy on one member, and what a server's refusal means."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from federation.api.kinds import SECRET, Ref
from federation.api.meta import Json, clip
from federation.api.names import KEEP, MANAGED_LABEL, RECREATE
from federation.api.reasons import Code
from federation.policy.observed import Live
from federation.policy.orders import Trouble
from federation.policy.render import Copy

# Tenants and members choose the text, so no pattern may scan to its end again and again.
_QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_IMMUTABLE = re.compile(
    "immutable|may not change|cannot change roleRef|updates to .{0,400} are forbidden"
    "|may not change fields other than"
)
_SECRET_FIELD = re.compile(
    r"(?:type|immutable|data|metadata(?:\.(?:name|namespace|labels|annotations|finalizers"
    r"|ownerReferences|uid|resourceVersion))?)(?:\[(.*)\])?"
)
_REQUIRED_KEYS = (
    *("tls.crt", "tls.key", ".dockercfg", ".dockerconfigjson", "ssh-privatekey"),
    *("username", "password", "kubernetes.io/service-account.name"),
)


class Written(NamedTuple):
    """What an apply sent, and the live copy that it left."""

    digest: str
    fingerprint: str
    generation: int
    """The owner's last one in which a reply of the member showed that copy."""

    def matches(self, copy: Copy, live: Live | None) -> bool:
        return bool(live and (self.digest, self.fingerprint) == (copy.digest, live.fingerprint))


class Step(Enum):
    NONE = auto()
    CREATE = auto()
    ADOPT = auto()
    UPDATE = auto()


def next_step(
    copy: Copy,
    live: Live | None,
    written: Written | None,
    *,
    hold: Trouble | None,
    adopt: bool,
    rival: Ref | None,
) -> Step | Trouble:
    """`rival` is the other host object that a labelled copy belongs to, if any."""
    if live is None:
        return hold or Step.CREATE
    if not live.managed and not adopt:
        return Trouble(
            Code.ALREADY_EXISTS, "an unmanaged object has this name, and adoption is off"
        )
    if live.label == "false":
        return Trouble(
            Code.MANAGED_LABEL_FALSE, f'the copy opted out with {MANAGED_LABEL}: "false"'
        )
    if rival:
        kind = rival.kind.partition(".")[0].removeprefix("Federated")
        owner = rival._replace(kind=f"Federated{kind}")
        return Trouble(Code.ALREADY_EXISTS, f"it belongs to {owner}")
    if live.deleting:
        return Trouble(Code.WAITING_FOR_REMOVAL, "the old copy is still being deleted")
    if not live.managed:
        return hold or Step.ADOPT
    if written and written.matches(copy, live):
        return Step.NONE
    return hold or Step.UPDATE


def apply_body(copy: Copy, live: Live | None) -> Json:
    """The copy, bound to the state that it was decided on."""
    if live is None:
        # No object has this version, and a create ignores it: that makes the apply create-only.
        return copy.body | {"metadata": copy.body["metadata"] | {"resourceVersion": "1"}}
    guard = {"uid": live.uid, "resourceVersion": live.version}
    body = copy.body | {"metadata": copy.body["metadata"] | guard}
    if copy.retain_replicas and live.replicas is not None and isinstance(body.get("spec"), dict):
        # Leaving the field out would reset it while we are its only owner.
        body["spec"] = body["spec"] | {"replicas": live.replicas}
    return body


class Refusal(NamedTuple):
    status: int
    reason: str
    message: str
    causes: Sequence[tuple[str, str]] = ()
    """Each a field path and a message."""

    @property
    def final(self) -> bool:
        """Whether the same request will be refused again, however long we wait."""
        if self.status == 500:
            return "failed to create typed patch object" in self.message
        if self.status == 400:
            return "admission webhook" not in self.message
        return self.status in (413, 422) and "already allocated" not in self.message

    @property
    def only_immutable(self) -> bool:
        """Whether a new object would be accepted, so that recreating it cannot leave none."""
        messages = [_QUOTED.sub("", message) for _, message in self.causes]
        return self.status == 422 and bool(messages) and all(map(_IMMUTABLE.search, messages))

    def about(self, ref: Ref, sent: Json) -> str:
        """For a status. Of a Secret, only paths that are known to be paths and not values."""
        if ref.kind != SECRET.group_kind:
            return clip(self.words(secret=False))
        data = sent.get("data")
        keys = {None, *_REQUIRED_KEYS, *(data if isinstance(data, dict) else ())}
        causes = [
            cause
            for cause in self.causes
            if (found := _SECRET_FIELD.fullmatch(cause[0])) and found[1] in keys
        ]
        return clip(self._replace(causes=causes).words(secret=True))

    def words(self, *, secret: bool) -> str:
        if not secret:
            return _shortened(self.message)
        # Servers and webhooks quote values, and a webhook can put anything in a field path.
        paths = {path for path, _ in self.causes if re.fullmatch(r"[\w.\[\]/-]{1,300}", path)}
        reason = self.reason if re.fullmatch(r"[A-Za-z]+|HTTP \d+", self.reason) else "Refused"
        if self.status == 500 and self.final:
            reason = "a field is unknown or has the wrong type"
        return f"{reason}: {', '.join(sorted(paths))}" if paths else reason


def recreates(copy: Copy, live: Live, refusal: Refusal) -> bool:
    """Whether a refused update is answered by deleting the copy and creating it again."""
    allowed = copy.annotated(RECREATE) and not (copy.annotated(KEEP) or live.keep)
    return allowed and live.managed and refusal.only_immutable


def _shortened(message: str) -> str:
    """Servers dump whole structures, with addresses that differ each time, before the cause."""
    return re.sub(r"(Invalid value: )[\w.]*[{\[].{80,}[}\]](: )", r"\1…\2", message)
