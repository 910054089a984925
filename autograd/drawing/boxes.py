"""What a drawing is made of, whichever kind of graph it shows."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field
from typing import Any

from autograd.core.node import Node
from autograd.util.scopes import Scope


class Role(enum.Enum):
    PARAMETER = "parameter"
    ARGUMENT = "argument"
    CONSTANT = "constant"
    OPERATION = "operation"
    RESULT = "result"
    SCOPE = "closed scope"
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
    gradient_size: float | None = None  # its largest entry
    is_fault: bool = False  # a NaN or an infinity arose here, on the way forward or back
    nodes: list[Node] = field(default_factory=list)  # that it stands for, its own first
