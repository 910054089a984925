"""The columns of the data frames that a model was fitted on, which it reads by position."""

import json
from collections.abc import Mapping

from nn._arguments import Tree
from nn._tree import COLUMNS, ModuleBase

Columns = dict[str, list[str]]  # by the place of each frame among the inputs


def columns_of(X: object, place: str = "X") -> Columns:
    if isinstance(X, Mapping) or type(X) is tuple:
        parts = X.items() if isinstance(X, Mapping) else enumerate(X)
        found = [columns_of(part, f"{place}[{key!r}]") for key, part in parts]
        return {at: labels for columns in found for at, labels in columns.items()}
    labels = getattr(X, "columns", None)
    return {} if labels is None else {place: list(map(str, labels))}


def known_to(model: Tree) -> Columns:
    return json.loads(getattr(model, "__dict__", {}).get(COLUMNS, "{}"))


def remember(model: Tree, columns: Columns) -> None:
    if columns and isinstance(model, ModuleBase):
        vars(model)[COLUMNS] = json.dumps(columns)  # one constant, which is quick to compare


def check_columns(known: Columns, given: Columns, what: str, may_be_new: bool = False) -> None:
    """Raise for a column that has moved, and unless they `may_be_new` for one of another name."""
    for place in known.keys() & given.keys():
        old, new = known[place], given[place]
        if old == new:
            continue
        names = set(old)
        has_moved = any(name in names and [name] != old[at : at + 1] for at, name in enumerate(new))
        are_named = all(x != list(map(str, range(len(x)))) for x in (old, new))
        if has_moved or (are_named and not may_be_new):
            how = "in another order" if names == set(new) else f"changed to {new}"
            raise ValueError(
                f"The {what} have the columns of the training inputs {how}. Columns are read by "
                f"position: pass {place}[{old}], or {place}.to_numpy() if they match as they are."
            )
