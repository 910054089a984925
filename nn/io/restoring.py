"""Putting what a description holds into a model, whose code must be the code that it names.

No class or function is ever looked up by a name in a file: each comes from the model.
"""

import copy
import functools
import json
from collections.abc import Iterator
from types import CellType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

import autograd as ag
from nn._arguments import Tree
from nn._tree import COLUMNS, Path, dotted
from nn.io.description import CONTAINERS, ITEMS, PLAIN, Describer, Description, Node
from nn.io.forms import MAKERS, Form, Parts, is_tensor
from nn.io.functions import are_same
from nn.module import Module

_ABSENT = object()
_CODE = ("name", "function", "partial", "method", "opaque")


class Restorer:
    """Gives copies, or `in_place` changes the model's own modules, containers and holders.

    Each way in which the model does not fit is added to `faults`.
    """

    def __init__(self, saved: Description, in_place: bool = False, same_code: bool = True) -> None:
        self.saved, self.in_place, self.same_code = saved, in_place, same_code
        self.faults: list[str] = []
        self.new_arrays: list[str] = []  # the attributes of modules that the model lacked
        self.kept: set[int] = set()  # the ids of parameters whose numbers the file has as data
        self.made: dict[int, Any] = {}
        self.taken: dict[int, Any] = {}

    def model(self, like: Tree) -> Tree:
        return self.thing(self.saved.root, like, ())

    def thing(self, node: Node, like: object, path: Path) -> Any:
        if id(like) in self.kept:
            self.thing(node, _ABSENT, path)  # a later node may refer to it
            return like
        if type(node) in PLAIN:
            self.drop(like, path, repr(node))
            return node
        kind = node["kind"]
        if kind == "same":
            thing = self.made.get(node["id"], like)
            # Code that the file has in two places must be that code in both of the model's.
            if not callable(thing):
                self.drop(like, path, "data")
            elif like is not thing:
                self.check_code(_form(thing), _form(like), path)
            return thing
        if kind == "parameter":
            return like
        ours = _form(like)
        if kind == "tensor" or kind in MAKERS or kind in CONTAINERS:
            self.drop(like, path, f"a {kind}")
            thing = self.data(node, like, ours, path)
        else:
            thing = self.instance(node, like, ours, path)
        return self.note(node, thing)

    def note(self, node: Node, thing: object) -> Any:
        if "id" in node:
            self.made[node["id"]] = thing
        return thing

    def data(self, node: Node, like: Any, ours: Form, path: Path) -> object:
        kind, value = node["kind"], node.get("value")
        if kind == "tensor":
            array = self.saved.arrays[value]
            is_same = is_tensor(like) and (like.dtype, like.shape) == (array.dtype, array.shape)
            # Never written into, since others may hold the model's array too.
            is_kept = self.in_place and is_same and like.tobytes() == array.tobytes()
            return like if is_kept and self.take(like) else array.copy()
        if kind in CONTAINERS:
            container = like if ours.kind == kind and self.take(like) else CONTAINERS[kind]()
            self.note(node, container)  # before its parts, which may point back to it
            parts = self.parts(node, ours, path)
            _refill(container, list(parts.values()) if kind == "list" else parts)
            return container
        faults = len(self.faults)
        # Only a tuple's parts are the model's own. Those of a frame, say, would be changed in it.
        in_place, self.in_place = self.in_place, self.in_place and kind == "tuple"
        parts = self.parts(node, ours, path)
        self.in_place = in_place
        if len(self.faults) > faults:
            return like
        thing = MAKERS[kind](value, parts)
        if kind == ours.kind == "Generator":  # others may draw from the model's too
            bits = like.bit_generator
            if type(bits) is type(thing.bit_generator) and self.take(like):
                bits.state = thing.bit_generator.state
                return like
        return thing

    def instance(self, node: Node, like: Any, ours: Form, path: Path) -> object:
        kind, theirs = node["kind"], Form(node["kind"], node["value"])
        if not self.check_code(theirs, ours, path) or kind != ours.kind:
            return like
        if kind in ("name", "opaque") or (kind == "function" and not ours.parts):
            return like
        if kind in ("object", "function"):
            thing = self.note(node, like if self.take(like) else _copy(like))
        parts = self.parts(node, ours, path)
        if isinstance(like, Module) and COLUMNS in ours.parts.keys() - parts.keys():
            del ours.parts[COLUMNS], vars(thing)[COLUMNS]  # they belong to the model's old weights
        for name in ours.parts.keys() - parts.keys():
            if self.same_code and not callable(ours.parts[name]):  # `parts` reports those
                self.faults.append(f"{dotted((*path, name))} is only in the model")
        if isinstance(like, Module):
            new = [name for name in parts if name not in ours.parts and is_tensor(parts[name])]
            self.new_arrays += [dotted((*path, name)) for name in new]
        if self.faults:
            return like
        parts = ours.parts | parts
        if kind == "object":
            return _with_attributes(thing, parts)
        if kind == "function":
            return _with_variables(thing, parts)
        if kind == "partial":
            return functools.partial(parts["function"], *parts["arguments"], **parts["keywords"])
        if kind == "enum":
            return type(like)(parts["value"])
        if kind == "namedtuple":
            return type(like)._make(parts.values())
        if type(like) is MethodType:
            return MethodType(like.__func__, parts["self"])
        return like if parts["self"] is like.__self__ else getattr(parts["self"], like.__name__)

    def parts(self, node: Node, ours: Form, path: Path) -> Parts:
        unplain = [key for key in ours.parts if type(key) not in PLAIN]
        keys = {json.dumps(Describer().key(key, path)): key for key in unplain}
        parts = {}
        for key, part in node.get("parts", ()):
            if type(key) not in PLAIN:
                text = json.dumps(key)
                key = keys[text] if text in keys else self.key(key, path)
            parts[key] = self.thing(part, ours.parts.get(key, _ABSENT), (*path, key))
        for key in ours.parts.keys() - parts.keys():
            self.drop(ours.parts[key], (*path, key), "nothing")
        return parts

    def key(self, node: Node, path: Path) -> Any:
        restorer = Restorer(self.saved)
        restorer.faults = self.faults
        return restorer.thing(node, _ABSENT, (*path, "key"))

    def take(self, like: object) -> bool:
        """Whether this part of the model may be changed: once, if it stands in two places."""
        is_free = self.in_place and id(like) not in self.taken
        self.taken[id(like)] = like
        return is_free

    def drop(self, like: object, path: Path, theirs: str) -> None:
        """Data may take the place of other data, but not of a layer or a function."""
        if self.same_code and callable(like) and not isinstance(like, ag.Value):
            self.differ(path, theirs, _title(_form(like)))

    def check_code(self, theirs: Form, ours: Form, path: Path) -> bool:
        if theirs.kind == ours.kind and are_same(theirs.value, ours.value):
            return True
        loses_no_data = theirs.kind == ours.kind or theirs.kind in _CODE
        if not self.same_code and ours.kind != "absent" and loses_no_data:
            return True
        first, second = _title(theirs), _title(ours)
        self.differ(path, first, f"another {second}" if first == second else second)
        return False

    def differ(self, path: Path, theirs: str, ours: str) -> None:
        self.faults.append(f"{dotted(path) or 'it'} is {theirs} in the file, {ours} in the model")


def data_at(saved: Description, path: Path) -> object:
    """The data that a description has at the end of a path, or else None."""
    node = saved.root
    for step in path:
        parts = node.get("parts", ()) if type(node) is dict else ()
        node = next((part for key, part in parts if key == step), None)
    if type(node) is dict and node["kind"] == "same":
        node = next(x for x in _nodes(saved.root) if x.get("id") == node["id"])
    thing = Restorer(saved).thing(node, _ABSENT, path)
    return None if thing is _ABSENT else thing


def _nodes(node: Node) -> Iterator[Node]:
    """The nodes in a description that are JSON objects, in the order in which they were made."""
    if type(node) is dict:
        yield node
        for _, part in node.get("parts", ()):
            yield from _nodes(part)


def _form(like: object) -> Form:
    """The form of a part of the model, to compare with a node of the file."""
    if like is _ABSENT:
        return Form("absent")
    if type(like) in PLAIN:
        return Form("plain", {"name": repr(like)})
    try:
        form = Describer().form(like, ())
    except TypeError:  # nothing in a file is like it
        return Form(type(like).__name__ + " object")
    if form.kind == "opaque":
        return Form("opaque", Describer().node(like, ())["value"])
    return form


def _title(form: Form) -> str:
    return form.value["name"] if isinstance(form.value, dict) else form.kind


def _copy(thing: Any) -> Any:
    if type(thing) is not FunctionType:
        return copy.copy(thing)
    cells = tuple(CellType() for _ in thing.__closure__ or ())
    twin = FunctionType(thing.__code__, thing.__globals__, None, thing.__defaults__, cells)
    twin.__kwdefaults__, twin.__name__ = thing.__kwdefaults__, thing.__name__
    vars(twin).update(vars(thing))
    return twin


def _refill(container: Any, items: Any) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, item in items.items():
            container[key] = item
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)


def _with_attributes(thing: Any, parts: Parts) -> object:
    for name, part in parts.items():
        if name == ITEMS:
            _refill(thing, part)
        elif isinstance(getattr(type(thing), name, None), MemberDescriptorType):
            object.__setattr__(thing, name, part)  # a slot, also of a frozen dataclass
        else:
            vars(thing)[name] = part
    return thing


def _with_variables(function: FunctionType, parts: Parts) -> FunctionType:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        if name in parts:
            cell.cell_contents = parts[name]
    function.__defaults__ = parts.get("__defaults__", function.__defaults__)
    function.__kwdefaults__ = parts.get("__kwdefaults__", function.__kwdefaults__)
    return function
