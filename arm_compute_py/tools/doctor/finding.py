"""One line of a diagnosis."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Status: TypeAlias = Literal["ok", "note", "problem"]


@dataclass(frozen=True)
class Finding:
    status: Status
    """A note is about something optional that is absent. A problem is about something that is there, and is broken."""
    subject: str
    detail: str
    fix: str | None = None
