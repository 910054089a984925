"""Data of the kinds that a file holds whole: how each is taken apart, and made again."""

import datetime
import importlib
import random
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

Parts = dict[Any, Any]


class Form(NamedTuple):
    """One level of a thing: its kind, what JSON can say of it, and the things inside it."""

    kind: str
    value: Any = None
    parts: Parts = {}  # noqa: RUF012 (never changed)


_TEXTS: dict[type, Callable[[str], Any]] = {
    **{kind: kind for kind in (complex, Decimal, Fraction)},
    **{kind: kind.fromisoformat for kind in (datetime.date, datetime.datetime, datetime.time)},
}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def data_form(thing: Any) -> Form | None:
    """The form of something that one of `MAKERS` makes again, or else None."""
    kind = type(thing)
    if kind is tuple:
        return Form("tuple", None, dict(enumerate(thing)))
    if kind is frozenset:
        return Form("frozenset", None, members(thing))
    if kind in (bytes, bytearray):
        return Form(kind.__name__, thing.hex())
    if kind in (range, slice):
        return Form(kind.__name__, None, dict(enumerate([thing.start, thing.stop, thing.step])))
    if kind in _TEXTS and not getattr(thing, "tzinfo", None):
        return Form(kind.__name__, str(thing))
    if isinstance(thing, Path):
        return Form("Path", thing.as_posix())
    if kind is random.Random:
        return Form("Random", None, {"state": thing.getstate()})
    return _numpy_form(thing) or _sparse_form(thing) or _pandas_form(thing)


def members(things: Any) -> Parts:
    """A set as parts, in an order that is the same in every process."""
    return dict.fromkeys(sorted(things, key=repr))


def is_tensor(thing: Any) -> bool:
    """Whether this is an array that safetensors holds as it is."""
    if type(thing) not in (np.ndarray, np.memmap):
        return False
    return thing.dtype.kind in "fiub" and thing.dtype.itemsize <= 8 and thing.dtype.isnative


def _numpy_form(thing: Any) -> Form | None:
    kind = type(thing)
    if isinstance(thing, np.dtype):
        if thing.kind == "T":
            return Form("dtype", "T")
        return Form("dtype", None, {"descr": dtype_to_descr(thing)})
    if isinstance(thing, np.generic) and not thing.dtype.hasobject:
        array = np.asarray(thing)
        return Form("scalar", array.tobytes().hex(), {"dtype": array.dtype})
    if kind in (np.ndarray, np.memmap):
        if thing.dtype.hasobject:
            items: Parts = {"items": tuple(thing.ravel().tolist())}
        else:
            items = {"bytes": np.frombuffer(thing.tobytes(), np.uint8)}
        return Form("array", list(thing.shape), {"dtype": thing.dtype, **items})
    if kind is np.matrix:
        return Form("matrix", None, {"data": np.asarray(thing)})
    if kind is np.ma.MaskedArray:
        parts = {"data": thing.data, "mask": thing.mask, "fill_value": thing.fill_value}
        return Form("masked", None, parts)
    if kind is np.random.Generator and type(thing.bit_generator).__name__ in _BIT_GENERATORS:
        seeds = getattr(thing.bit_generator.seed_seq, "state", {})  # which `spawn` goes by
        return Form("Generator", None, {"state": thing.bit_generator.state, "seeds": seeds})
    if kind is np.random.RandomState:
        return Form("RandomState", None, {"state": thing.get_state(legacy=False)})
    return None


def _sparse_form(thing: Any) -> Form | None:
    sparse, name = sys.modules.get("scipy.sparse"), type(thing).__name__
    if sparse is None or not sparse.issparse(thing) or vars(sparse).get(name) is not type(thing):
        return None
    entries = thing.tocoo()
    parts = {"data": entries.data, "coords": tuple(entries.coords), "shape": thing.shape}
    return Form("sparse", [thing.format, isinstance(thing, sparse.sparray)], parts)


def _pandas_form(thing: Any) -> Form | None:
    if (pd := sys.modules.get("pandas")) is None:
        return None
    kind = type(thing)
    if kind is pd.Series:
        parts = {"data": _column(thing), "index": thing.index, "name": thing.name}
        return Form("Series", None, parts | {"attrs": thing.attrs})
    if kind is pd.DataFrame:
        parts = {"data": tuple(_column(x) for _, x in thing.items()), "attrs": thing.attrs}
        return Form("DataFrame", None, parts | {"index": thing.index, "columns": thing.columns})
    if kind is pd.MultiIndex:
        parts = {"levels": tuple(thing.levels), "codes": tuple(thing.codes)}
        return Form("MultiIndex", None, parts | {"names": tuple(thing.names)})
    if kind is pd.RangeIndex:
        span = range(thing.start, thing.stop, thing.step)
        return Form("Index", None, {"data": span, "name": thing.name})
    if isinstance(thing, pd.Index):
        freq = thing.freqstr if kind in (pd.DatetimeIndex, pd.TimedeltaIndex) else None
        return Form("Index", freq, {"data": _column(thing), "name": thing.name})
    if kind is pd.Categorical:
        parts = {"codes": thing.codes, "categories": thing.categories}
        return Form("Categorical", bool(thing.ordered), parts)
    if kind is pd.arrays.IntervalArray:
        return Form("intervals", thing.closed, {"left": thing.left, "right": thing.right})
    if kind is pd.arrays.DatetimeArray and thing.tz is not None:
        return Form("times", str(thing.tz), {"data": np.asarray(thing.tz_convert(None))})
    if isinstance(thing, pd.api.extensions.ExtensionArray):
        items = thing.to_numpy(object, na_value=None)
        return Form("column", str(thing.dtype), {"data": items})
    if kind is pd.Timestamp:
        return Form("item", None, {"data": pd.Index([thing])})
    return Form("NA") if thing is pd.NA else None


def _column(labelled: Any) -> Any:
    return labelled.to_numpy() if isinstance(labelled.dtype, np.dtype) else labelled.array


def _array(shape: list[int], parts: Parts) -> np.ndarray:
    dtype = parts["dtype"]
    if "bytes" in parts:  # frombuffer refuses a dtype that holds pointers
        flat = np.frombuffer(parts["bytes"].tobytes(), dtype).copy()
    else:
        flat = np.empty(len(parts["items"]), dtype)
        for at, item in enumerate(parts["items"]):
            flat[at] = item
    return flat.reshape(shape)


def _scalar(text: str, parts: Parts) -> object:
    return np.frombuffer(bytes.fromhex(text), parts["dtype"]).copy()[0]


def _bits(state: Parts, seeds: Any = None) -> Any:
    kinds = {name: getattr(np.random, name) for name in _BIT_GENERATORS}
    bits = kinds[state["bit_generator"]](seeds)
    bits.state = state
    return bits


def _generator(_: None, parts: Parts) -> np.random.Generator:
    return np.random.Generator(_bits(parts["state"], np.random.SeedSequence(**parts["seeds"])))


def _random_state(_: None, parts: Parts) -> np.random.RandomState:
    generator = np.random.RandomState(_bits(parts["state"]))
    generator.set_state(parts["state"])
    return generator


def _random(_: None, parts: Parts) -> random.Random:
    generator = random.Random()
    generator.setstate(parts["state"])
    return generator


def _sparse(value: list[Any], parts: Parts) -> object:
    from scipy import sparse

    kind = sparse.coo_array if value[1] else sparse.coo_matrix
    return kind((parts["data"], parts["coords"]), shape=parts["shape"]).asformat(value[0])


def _pandas() -> Any:
    return importlib.import_module("pandas")


def _series(_: None, parts: Parts) -> Any:
    data = parts["data"]
    series = _pandas().Series(data, parts.get("index"), data.dtype, parts.get("name"))
    series.attrs = parts.get("attrs", {})
    return series


def _frame(_: None, parts: Parts) -> object:
    columns = {at: _series(None, {"data": data}) for at, data in enumerate(parts["data"])}
    frame = _pandas().DataFrame(columns, range(len(parts["index"])))
    frame.index, frame.columns, frame.attrs = parts["index"], parts["columns"], parts["attrs"]
    return frame


def _index(freq: str | None, parts: Parts) -> object:
    dtype = getattr(parts["data"], "dtype", None)
    index = _pandas().Index(**parts, dtype=dtype, tupleize_cols=False)
    return type(index)(index, freq=freq) if freq else index


def _times(zone: str, parts: Parts) -> object:
    return _pandas().array(parts["data"]).tz_localize("UTC").tz_convert(zone)


MAKERS: dict[str, Callable[[Any, Parts], Any]] = {
    **{kind.__name__: lambda text, _, read=read: read(text) for kind, read in _TEXTS.items()},
    "tuple": lambda _, parts: tuple(parts.values()),
    "frozenset": lambda _, parts: frozenset(parts),
    "bytes": lambda text, _: bytes.fromhex(text),
    "bytearray": lambda text, _: bytearray.fromhex(text),
    "range": lambda _, parts: range(*parts.values()),
    "slice": lambda _, parts: slice(*parts.values()),
    "Path": lambda text, _: Path(text),
    "Random": _random,
    "dtype": lambda text, parts: np.dtype("T") if text else descr_to_dtype(parts["descr"]),
    "scalar": _scalar,
    "array": _array,
    "matrix": lambda _, parts: parts["data"].view(np.matrix),
    "masked": lambda _, parts: np.ma.MaskedArray(**parts),
    "Generator": _generator,
    "RandomState": _random_state,
    "sparse": _sparse,
    "Series": _series,
    "DataFrame": _frame,
    "MultiIndex": lambda _, parts: _pandas().MultiIndex(**parts),
    "Index": _index,
    "Categorical": lambda order, parts: _pandas().Categorical.from_codes(**parts, ordered=order),
    "intervals": lambda ends, parts: _pandas().arrays.IntervalArray.from_arrays(
        **parts, closed=ends
    ),
    "times": _times,
    "column": lambda dtype, parts: _pandas().array(parts["data"], dtype),
    "item": lambda _, parts: parts["data"][0],
    "NA": lambda *_: _pandas().NA,
}
