"""Writing LLVM IR as text, with Python's operators and `with` blocks.

`llvmlite.ir` does the same job several times more slowly, which shows in the first call.
"""

from __future__ import annotations

import ctypes
import itertools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np


class Type(NamedTuple):
    kind: str  # NumPy's "f", "i", "u" and "b", or "p" for a pointer
    bits: int
    lanes: int = 1

    @staticmethod
    def of(dtype: np.dtype, lanes: int = 1) -> Type:
        return Type(dtype.kind, 1 if dtype.kind == "b" else 8 * dtype.itemsize, lanes)

    @property
    def element(self) -> Type:
        return Type(self.kind, self.bits)

    def like(self, kind: str, bits: int | None = None) -> Type:
        return Type(kind, bits or self.bits, self.lanes)

    def __str__(self) -> str:
        name = _NAMES.get(self[:2]) or f"i{self.bits}"
        return name if self.lanes == 1 else f"<{self.lanes} x {name}>"


_NAMES: dict[Any, str] = {("f", 32): "float", ("f", 64): "double", ("p", 64): "ptr"}
I8, I32, I64, POINTER = Type("u", 8), Type("i", 32), Type("i", 64), Type("p", 64)


def _arithmetic(floats: str, signed: str, unsigned: str = "") -> tuple[Any, Any]:
    def method(self: Reg, other: Reg | float) -> Reg:
        name = {"f": floats, "i": signed}.get(self.type.kind, unsigned or signed)
        return self.code.emit(self.type, f"{name} {self}, {self.same(other).name}")

    return method, lambda self, other: method(self.same(other), self)


def _comparison(floats: str, integers: str) -> Callable[[Reg, Reg | float], Reg]:
    def method(self: Reg, other: Reg | float) -> Reg:
        sign = "" if integers in ("eq", "ne") else "s" if self.type.kind == "i" else "u"
        test = f"fcmp {floats}" if self.type.kind == "f" else f"icmp {sign}{integers}"
        return self.code.emit(self.type.like("b", 1), f"{test} {self}, {self.same(other).name}")

    return method


class Reg:
    """A scalar or vector in the function being written. Operators on it emit instructions."""

    __slots__ = ("code", "name", "type")
    __array_ufunc__ = None  # so that a NumPy number on the left defers to us

    def __init__(self, code: Code, type: Type, name: str) -> None:
        self.code = code
        self.type = type
        self.name = name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    def same(self, other: Reg | float) -> Reg:
        """A register as it is, or a number in this one's type."""
        return other if isinstance(other, Reg) else self.code.number(other, self.type)

    __add__, __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub")
    __mul__, __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "sdiv", "udiv")
    __and__, __rand__ = _arithmetic("", "and")
    __or__, __ror__ = _arithmetic("", "or")
    __xor__, __rxor__ = _arithmetic("", "xor")
    __lshift__, __rlshift__ = _arithmetic("", "shl")
    __rshift__, __rrshift__ = _arithmetic("", "ashr", "lshr")
    __lt__, __le__ = _comparison("olt", "lt"), _comparison("ole", "le")
    __gt__, __ge__ = _comparison("ogt", "gt"), _comparison("oge", "ge")
    equals, differs = _comparison("oeq", "eq"), _comparison("une", "ne")

    def __neg__(self) -> Reg:
        return self.code.emit(self.type, f"fneg {self}") if self.type.kind == "f" else 0 - self

    def __invert__(self) -> Reg:
        return self ^ -1

    def choose(self, yes: Any, no: Any) -> Reg:
        """`yes` where this is true, and `no` elsewhere."""
        like = yes if type(yes) is Reg else no
        return self.code.emit(like.type, f"select {self}, {like.same(yes)}, {like.same(no)}")

    def convert(self, how: str, to: Type) -> Reg:
        return self.code.emit(to, f"{how} {self} to {to}")

    def bits_as(self, kind: str) -> Reg:
        return self.convert("bitcast", self.type.like(kind))

    def intrinsic(self, name: str, *others: Reg | float, result: Type | None = None) -> Reg:
        kind, bits, lanes = self.type
        suffix = f"{f'v{lanes}' if lanes > 1 else ''}{'f' if kind == 'f' else 'i'}{bits}"
        args = [self, *map(self.same, others)]
        return self.code.call(f"llvm.{name}.{suffix}", result or self.type, *args)

    def any(self) -> Reg:
        if self.type.lanes == 1:
            return self
        return self.intrinsic("vector.reduce.or", result=self.type.element)

    def lane(self, index: int) -> Reg:
        if self.type.lanes == 1:
            return self
        return self.code.emit(self.type.element, f"extractelement {self}, i32 {index}")

    def shuffle(self, lanes: Sequence[int], other: Reg | None = None) -> Reg:
        """These lanes, where those of `other` are numbered on from this vector's."""
        if len(lanes) == 1:
            return self.lane(lanes[0])
        if list(lanes) == list(range(self.type.lanes)):
            return self
        order = f"<{len(lanes)} x i32> <{', '.join(f'i32 {lane}' for lane in lanes)}>"
        result = self.type._replace(lanes=len(lanes))
        return self.code.emit(result, f"shufflevector {self}, {other or self}, {order}")

    def spread(self, lanes: int) -> Reg:
        """A scalar in every lane. A vector stays as it is."""
        if self.type.lanes == lanes:
            return self
        wide = self.type._replace(lanes=lanes)
        first = self.code.emit(wide, f"insertelement {wide} poison, {self}, i32 0")
        return first.shuffle([0] * lanes)

    # Pointers

    def at(self, index: Reg | int, element: Type = I8) -> Reg:
        if type(index) is int and not index:
            return self
        position = index if isinstance(index, Reg) else f"i64 {int(index)}"
        return self.code.emit(POINTER, f"getelementptr {element}, {self}, {position}")

    def load(self, type: Type) -> Reg:
        return self.code.emit(type, f"load {type}, {self}, align {type.bits // 8}")

    def store(self, value: Reg) -> None:
        self.code.lines.append(f"store {value}, {self}, align {value.type.bits // 8}")

    def word(self, index: Reg | int, type: Type = I64) -> Reg:
        """An entry of a table of 64-bit words."""
        return self.at(index, I64).load(type)


@dataclass
class Loop:
    """`carried` holds this iteration's values, is set to the next one's, and ends as the last."""

    index: Reg
    carried: list[Reg]


class Code:
    """One function."""

    def __init__(self, *parameters: Type, result: Type | None = None) -> None:
        self.result = result
        self.parameters = [Reg(self, type, f"%p{at}") for at, type in enumerate(parameters)]
        self.lines = ["start:"]
        self.block = "start"
        self.declarations: dict[str, str] = {}  # by the name of the function
        self._names = itertools.count()

    def text(self, name: str) -> str:
        result = self.result or "void"
        parameters = ", ".join(map(str, self.parameters))
        # Without the width, LLVM splits 512-bit vectors on processors that have them.
        header = f'define {result} @{name}({parameters}) nounwind "min-legal-vector-width"="512"'
        return "\n".join([f"{header} {{", *self.lines, "unreachable", "}"])

    def emit(self, type: Type, instruction: str) -> Reg:
        name = f"%v{next(self._names)}"
        self.lines.append(f"{name} = {instruction}")
        return Reg(self, type, name)

    def number(self, value: Any, type: Type = I64) -> Reg:
        if type.kind == "f":
            rounded = float(np.float32(value) if type.bits == 32 else value)
            name = f"0x{struct.pack('>d', rounded).hex()}"
        elif type.kind == "p":
            name = f"inttoptr (i64 {value} to ptr)"
        else:
            name = str(int(value) & 1 if type.bits == 1 else int(value))
        return Reg(self, type, name if type.lanes == 1 else f"splat ({type.element} {name})")

    def vector(self, lanes: Sequence[Reg]) -> Reg:
        if len(lanes) == 1:
            return lanes[0]
        result = Reg(self, lanes[0].type._replace(lanes=len(lanes)), "poison")
        for index, lane in enumerate(lanes):
            result = self.emit(result.type, f"insertelement {result}, {lane}, i32 {index}")
        return result

    def call(self, function: str | Reg, result: Type | None, *args: Reg) -> Any:
        """Call a function of the process by its name, or any function through a pointer."""
        if isinstance(function, str):
            types = ", ".join(str(arg.type) for arg in args)
            self.declarations[function] = f"declare {result or 'void'} @{function}({types})"
        callee = f"@{function}" if isinstance(function, str) else function.name
        instruction = f"call {result or 'void'} {callee}({', '.join(map(str, args))})"
        return self.emit(result, instruction) if result else self.lines.append(instruction)

    def python(self, name: str, result: Type | None, *args: Reg) -> Any:
        """Call a function of Python's C interface."""
        address = ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value
        return self.call(self.number(address, POINTER), result, *args)

    def call_own(self, name: str, *args: Reg) -> None:
        """Call another function of the same module."""
        self.call(Reg(self, POINTER, f"@{name}"), None, *args)

    def leave(self, result: Reg | None = None) -> None:
        self.lines.append(f"ret {result or 'void'}")
        self._enter(self._label())

    def _label(self) -> str:
        return f"b{next(self._names)}"

    def _enter(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.block = label

    def _merge(self, *ways: tuple[Reg, str]) -> str:
        return f"phi {ways[0][0].type} " + ", ".join(f"[{r.name}, %{way}]" for r, way in ways)

    @contextmanager
    def when(self, condition: Reg) -> Iterator[None]:
        body, after = self._label(), self._label()
        self.lines.append(f"br {condition}, label %{body}, label %{after}")
        self._enter(body)
        yield
        self.lines.append(f"br label %{after}")
        self._enter(after)

    def rarely(self, condition: Reg, compute: Callable[[], Reg], usual: Reg) -> Reg:
        """`compute()` in the lanes where `condition` holds, skipped if there are none."""
        taken = condition.any()
        before = self.block
        with self.when(taken):
            self.lines[-2] += ', !prof !{!"branch_weights", i32 1, i32 100}'
            rare = condition.choose(compute(), usual), self.block
        return self.emit(usual.type, self._merge((usual, before), rare))

    @contextmanager
    def loop(
        self,
        start: Reg | int,
        stop: Reg | int,
        step: int = 1,
        carried: Sequence[Reg] = (),
        may_skip: bool = False,
    ) -> Iterator[Loop]:
        """`for index in range(start, stop, step)`, which runs at least once unless `may_skip`."""
        start = start if isinstance(start, Reg) else self.number(start)
        body, after, before = self._label(), self._label(), self.block
        if may_skip:
            self.lines.append(f"br {start < stop}, label %{body}, label %{after}")
        else:
            self.lines.append(f"br label %{body}")
        self._enter(body)
        first_line, initial = len(self.lines), [start, *carried]
        index, *values = [self.emit(reg.type, "") for reg in initial]
        state = Loop(index, values)
        yield state
        following = [state.index + step, *state.carried]
        for at, (first, later) in enumerate(zip(initial, following)):
            self.lines[first_line + at] += self._merge((first, before), (later, self.block))
        self.lines.append(f"br {following[0] < stop}, label %{body}, label %{after}")
        last = self.block
        self._enter(after)
        if may_skip:
            ends = zip(initial, following)
            following = [self.emit(a.type, self._merge((a, before), (b, last))) for a, b in ends]
        state.index, *state.carried = following


def module(functions: dict[str, Code]) -> str:
    declarations = sorted({d for code in functions.values() for d in code.declarations.values()})
    return "\n".join([*declarations, *[code.text(name) for name, code in functions.items()]])
