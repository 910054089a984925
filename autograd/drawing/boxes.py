"""What a drawing is made of, whichever kind of graph it shows."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any

from autograd.util.scopes import Scope


class Role(enum.Enum):
    PARAMETER = "parameter"
    ARGUMENT = "argument"
    CONSTANT = "constant"
    OPERATION = "operation"
    RESULT = "result"
    GAP = "left out"


@dataclass(eq=False, slots=True)
class Box:
    """One node of a drawing. In a list of boxes, each comes after its inputs."""

    role: Role
    operation: str = ""
    name: str | None = None
    data: Any = None  # the numbers, or a Spec if only their shape is known
    grad: Any = None
    clusters: tuple[Scope, ...] = ()  # outermost first
    inputs: list[Box] = field(default_factory=list)
    notes: tuple[str, ...] = ()
