"""Members that the operator gives as kubeconfig files: in a folder, or named by the config file."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from federation.api.settings import MEMBER_NAME, MemberFile, Settings
from federation.controllers.members.access import NoAccess
from federation.kube import documents, kubeconfig
from federation.kube.documents import BadFile
from federation.kube.errors import BadCredentials
from federation.kube.kubeconfig import Access

_SUFFIXES = (".yaml", ".yml", ".json", ".kubeconfig", ".conf", ".config")


class FileMember(NamedTuple):
    labels: dict[str, str]
    access: Access | NoAccess
    """A broken file makes a broken member, not an absent one."""


class Listing(NamedTuple):
    members: dict[str, FileMember]
    ignored: list[str]


def read_settings(path: Path) -> Settings:
    return documents.only(documents.read(path), Settings, path)


@dataclass(frozen=True)
class MemberFiles:
    folder: Path | None = None
    config: Path | None = None

    def read(self) -> Listing | None:
        """Load the members, or None if no files are configured. Raises if they cannot be listed."""
        declared = read_settings(self.config).members if self.config else None
        if declared is None and self.folder is None:
            return None
        listing = Listing({}, [])
        for path in self._files():
            name = path.stem if path.suffix in _SUFFIXES else path.name
            if not re.fullmatch(MEMBER_NAME, name) or path.suffix in (".bak", ".orig", ".tmp"):
                listing.ignored.append(path.name)
            elif name in listing.members:
                raise BadFile(f"{self.folder}: two files name the member {name}; remove one")
            else:
                listing.members[name] = _load(
                    MemberFile(name=name, kubeconfig=path.name), path.parent
                )
        for member in declared or ():
            assert self.config
            listing.members[member.name] = _load(member, self.config.parent)
        return listing

    def _files(self) -> list[Path]:
        try:
            found = sorted(self.folder.iterdir()) if self.folder else []
        except OSError as error:
            raise BadFile(f"--members-dir {self.folder}: {error.strerror}") from None
        # A mounted Secret keeps its own machinery under names that start with a dot.
        return [path for path in found if not path.name.startswith(".") and not path.is_dir()]


def _load(member: MemberFile, beside: Path) -> FileMember:
    try:
        path = beside / Path(member.kubeconfig).expanduser()
        return FileMember(member.labels, kubeconfig.from_files([path], member.context))
    except (BadCredentials, BadFile) as error:
        return FileMember(member.labels, NoAccess(str(error)))
