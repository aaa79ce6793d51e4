"""What a server's refusal of a write means."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from federation.api.kinds import SECRET, Ref
from federation.api.meta import Json, clip
from federation.api.names import KEEP, RECREATE
from federation.policy.observed import Live
from federation.policy.render import Copy
from federation.policy.unreadable import unreadable

# Tenants and members choose the text, so no pattern may scan to its end again and again.
_QUOTED = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_IMMUTABLE = re.compile(
    "immutable|updates to .{0,400} are forbidden"
    "|(may not|must not|can ?not) (change|be (changed|modified|updated))",
    re.IGNORECASE,
)
_MISTYPED, _UNREADABLE = "failed to create typed patch object", "failed to convert new object"
_UNMERGEABLE = re.compile("duplicate entries for key|associative list with")
# The server converts the copy to the API version of each writer in `managedFields`.
_OLD_VERSION = re.compile(
    "field not declared in schema|failed to (prune|convert|create typed live)|invalid group/version"
    "|: expected .{1,40}, got "
)
_ADMISSION = re.compile("admission webhook|ValidatingAdmissionPolicy")
_FULL_QUOTA = re.compile(r"exceeded quota: \S+ requested: (\S+), used: (\S+), limited: (\S+)")
_HOLDS_DATA = re.compile(r"PersistentVolume(Claim)?|Namespace|CustomResourceDefinition\..*")
_SECRET_FIELD = re.compile(
    r"(?:type|immutable|data|metadata(?:\.(?:name|namespace|labels|annotations|finalizers"
    r"|ownerReferences|uid|resourceVersion))?)(?:\[(.*)\])?"
)
_REQUIRED_KEYS = (
    *("tls.crt", "tls.key", ".dockercfg", ".dockerconfigjson", "ssh-privatekey"),
    *("username", "password", "kubernetes.io/service-account.name"),
)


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
            return _MISTYPED in self.message or _UNREADABLE in self.message
        if self.status == 400:
            return "admission webhook" not in self.message
        return self.status in (413, 422) and "already allocated" not in self.message

    @property
    def is_outage(self) -> bool:
        """Whether the server, or a webhook behind it, failed to judge the request at all."""
        return self.status == 429 or (self.status >= 500 and not self.final)

    @property
    def faults_template(self) -> bool:
        """Whether what was sent is wrong, and not the circumstances."""
        return self.final or (self.status < 500 and bool(_ADMISSION.search(self.message)))

    @property
    def may_be_of_merge(self) -> bool:
        """Of an apply: whether a plain create of the same template might be accepted."""
        if self.status == 500:
            return bool((_UNMERGEABLE if self.final else _OLD_VERSION).search(self.message))
        return self.status == 422 and self.final and not (self.only_immutable or self._undecodable)

    @property
    def _undecodable(self) -> str:
        """Why the server could not decode what was sent, if that is so."""
        if [path for path, _ in self.causes] == ["patch"]:  # It quotes the whole copy first.
            return self.message.rpartition('": ')[2]
        return (
            self.message if re.search(f"{_UNREADABLE}|cannot be handled as", self.message) else ""
        )

    @property
    def only_immutable(self) -> bool:
        """Whether each cause says, in words that we know, that its field cannot change."""
        messages = [_QUOTED.sub("", message) for _, message in self.causes]
        return self.status == 422 and bool(messages) and all(map(_IMMUTABLE.search, messages))

    def about(self, ref: Ref, sent: Json) -> str:
        """For a status. Of a Secret, only paths that are known to be paths and not values."""
        if fields := unreadable(sent, self._undecodable):
            return clip(fields)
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
            return _shortened(self._undecodable or self.message)
        # Servers and webhooks quote values, and a webhook can put anything in a field path.
        paths = {path for path, _ in self.causes if re.fullmatch(r"[\w.\[\]/-]{1,300}", path)}
        reason = self.reason if re.fullmatch(r"[A-Za-z]+|HTTP \d+", self.reason) else "Refused"
        if self.status == 500 and self.final:
            reason = "a field is unknown or has the wrong type"
        return f"{reason}: {', '.join(sorted(paths))}" if paths else reason


def may_recreate(copy: Copy, live: Live) -> bool:
    return copy.annotated(RECREATE) and live.managed and not (copy.annotated(KEEP) or live.keep)


def needs_new_object(ref: Ref, update: Refusal, create: Refusal | None) -> bool:
    """Whether only a new object can be as the template says, given a dry run of its create.

    The old copy can be in the way of that dry run, as in a quota. Then the words must be known.
    """
    if create:
        is_in_the_way = "already allocated" in create.message or _frees_quota(ref, create.message)
        return update.only_immutable and is_in_the_way and not create.faults_template
    if update.only_immutable:
        return True
    if _ADMISSION.search(update.message):  # A policy may refuse an update for any reason.
        return update.status < 500 and bool(_IMMUTABLE.search(_QUOTED.sub("", update.message)))
    of_content = all(not path.startswith(("metadata", "status")) for path, _ in update.causes)
    is_invalid = update.status == 422 and update.final and bool(update.causes)
    return is_invalid and of_content and not _HOLDS_DATA.fullmatch(ref.kind)


def _frees_quota(ref: Ref, message: str) -> bool:
    """Whether one object less makes room. Of amounts and of storage classes, that is not known."""
    full = _FULL_QUOTA.search(message[:2000])
    if not full or _HOLDS_DATA.fullmatch(ref.kind):
        return False
    requested, used, limited = full.groups()
    counts = all(re.fullmatch(r"(count/[^=]+|\w+s)=1", part) for part in requested.split(","))
    return counts and used == limited and not re.search(r"=0(,|$)", limited)


def _shortened(message: str) -> str:
    """Servers dump whole structures, with addresses that differ each time, before the cause."""
    return re.sub(r"(Invalid value: )[\w.]*[{\[].{80,}[}\]](: )", r"\1…\2", message)
