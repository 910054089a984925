"""What a piece of code may touch when it runs."""

import dis
import functools
import inspect
import itertools
from types import CodeType, FrameType, MemberDescriptorType
from typing import NamedTuple

_GETTERS = {"attrgetter", "methodcaller", "__getattribute__", "__reduce_ex__"}  # written in C


class Mentions(NamedTuple):
    attributes: set[str]
    globals: set[str]
    read: set[str]  # variables that it does more with than `.append` to
    imports: set[str]
    texts: set[str]
    reflects_on: set[str] | None  # if it may read any attribute, the globals that it does that to
    inner: list[CodeType]  # the functions that it defines
    handled: list[str | None]  # the globals in its `except` clauses; None for anything else


@functools.lru_cache(maxsize=4096)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    padding = ("EXTENDED_ARG", "PRECALL")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


@functools.lru_cache(maxsize=4096)
def mentions(code: CodeType) -> Mentions:
    attributes, named, read, imports = set(), set(), set(), set()
    steps = _instructions(code)
    for at, (this, following) in enumerate(itertools.pairwise(steps)):
        if this.opname == "IMPORT_NAME":  # after the number of leading dots, and the names
            imports.add("." * steps[at - 2].argval + this.argval)
            attributes.update(this.argval.split("."))
        elif this.opname.endswith(("_GLOBAL", "_NAME")):
            named.add(this.argval)
        elif this.opcode in dis.hasname:
            attributes.add(this.argval)
        is_variable = this.opname.endswith(("_GLOBAL", "_DEREF", "_NAME"))
        if is_variable and following.argval != "append":
            read.add(this.argval)
    # Code at the top level of a class or of `exec` has its own variables by name.
    named -= {step.argval for step in steps if step.opname == "STORE_NAME"}
    inner = [constant for constant in code.co_consts if type(constant) is CodeType]
    for nested in inner:  # it shares the variables of the code around it
        read |= mentions(nested).read
    constants = [c for item in code.co_consts for c in (item if type(item) is tuple else [item])]
    texts = {constant for constant in constants if type(constant) is str}
    tables = [s for s in steps if s.opcode in dis.hasname and s.argval == "__dict__"]
    reflects_on = None
    if not _GETTERS.isdisjoint(attributes | named):
        reflects_on = named
    elif tables:
        reflects_on = {name for step in tables for name in globals_within(code, step.offset)}
    # `case Settings(rate=rate)` names an attribute by a string.
    attributes |= texts
    return Mentions(attributes, named, read, imports, texts, reflects_on, inner, _handled(steps))


def _handled(steps: list[dis.Instruction]) -> list[str | None]:
    found: list[str | None] = []
    for at, step in enumerate(steps):
        if step.opname == "PUSH_EXC_INFO" and steps[at + 1].opname == "POP_TOP":  # a bare `except`
            found.append(None)
        elif step.opname in ("CHECK_EXC_MATCH", "CHECK_EG_MATCH"):
            last = steps[at - 1]
            loads = steps[at - 1 - last.argval : at - 1] if last.opname == "BUILD_TUPLE" else [last]
            found += [load.argval if load.opname == "LOAD_GLOBAL" else None for load in loads]
    return found


@functools.lru_cache(maxsize=4096)
def globals_within(code: CodeType, offset: int) -> set[str]:
    """The globals in the expression that this instruction ends, or all if that is not known."""
    steps = [step for step in _instructions(code) if step.offset <= offset]
    loads = [step for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    start = _start(steps[-1])
    is_known = all(None not in _start(step) for step in [*loads, *steps[-2:]])
    is_known = is_known and _start(steps[-2]) >= start  # not so for an attribute on its own line
    return {step.argval for step in loads if not is_known or _start(step) >= start}


def _start(step: dis.Instruction) -> tuple[int | None, int | None]:
    return (step.positions.lineno, step.positions.col_offset) if step.positions else (None, None)


_FIELDS = MemberDescriptorType, type(Mentions.texts)  # of slots and of named tuples


def second_argument(frame: FrameType) -> object:
    """That of the call which `frame` is making: a constant, a local, or a local's stored attribute.

    It is None for anything else.
    """
    is_local, operand, attribute = _second_operand(frame.f_code, frame.f_lasti)
    found = frame.f_locals.get(operand) if is_local and operand else operand
    return found if attribute is None else _stored(found, attribute)


def _stored(owner: object, name: str) -> object:
    """An attribute, if reading it runs no code."""
    if type(owner).__getattribute__ not in (object.__getattribute__, tuple.__getattribute__):
        return None
    found = inspect.getattr_static(owner, name, None)
    return getattr(owner, name, None) if type(found) in _FIELDS else found


@functools.lru_cache(maxsize=4096)
def reflects_once(code: CodeType) -> bool:
    """Whether it has one call such as `getattr`, which so cannot be given another's result."""
    loads = [step for step in _instructions(code) if step.opname == "LOAD_GLOBAL"]
    # The low bit says that a call follows, and not an assignment to another name.
    return [(step.arg or 0) & 1 for step in loads if step.argval in ("getattr", "vars")] == [1]


@functools.lru_cache(maxsize=4096)
def _second_operand(code: CodeType, offset: int) -> tuple[bool, str | None, str | None]:
    *before, call = [step for step in _instructions(code) if step.offset <= offset]
    if call.opname != "CALL" or call.argval < 2:
        return False, None, None
    attribute = None
    if call.argval == 2 and before[-1].opname == "LOAD_ATTR" and not call.is_jump_target:
        call, attribute = before[-1]._replace(argval=2), before.pop().argval
    pushed: list[tuple[bool, str | None]] = []  # from the last argument backwards
    later = call
    for step in reversed(before):
        if later.is_jump_target:  # another path may have pushed something else
            break
        if step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")):
            names = step.argval if type(step.argval) is tuple else [step.argval]
            pushed += [(True, name) for name in reversed(names)]
        elif step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            pushed.append((False, step.argval))
        elif step.opname == "LOAD_GLOBAL":
            pushed.append((False, None))
        else:
            break
        later = step
    if len(pushed) <= call.argval - 2:
        return False, None, None
    is_local, operand = pushed[call.argval - 2]
    return is_local, operand, attribute
