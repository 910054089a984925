"""Plain data on its way into the graph: what counts as numbers, and of which kind."""

from typing import Any

import numpy as np

NUMBERS = (int, float, complex, np.bool_, np.integer, np.inexact)
SMALL = 4096  # up to this many elements, bookkeeping costs more than copying or keeping an array


def is_number(x: object) -> bool:
    """Whether `x` is a plain number. `isinstance` would accept a scalar Value too."""
    return issubclass(type(x), NUMBERS)


def as_numbers(data: Any) -> Any:
    """A number or an array of them, as NumPy would read `data`."""
    if type(data) is not np.ndarray:
        if is_number(data):
            return data
        if issubclass(type(data), np.ndarray) and hasattr(data, "mask"):
            raise TypeError("Masked arrays are not supported: use .filled(...) and np.where.")
        if isinstance(data, np.matrix):
            raise TypeError("np.matrix, whose * is a product, is not supported: use np.asarray.")
        original, data = data, np.asarray(data)
        if data.dtype == object and not data.ndim:
            remedy = " To differentiate its attributes, subclass nn.Module or use ag.register_tree."
            is_holder = bool(getattr(original, "__dict__", None)) and not callable(original)
            name = type(original).__name__
            raise TypeError(f"Expected numbers, got {name}.{remedy * is_holder}")
    kind = data.dtype.kind
    if kind not in "fiubc":
        if kind == "O" and all(map(is_number, data.flat)):  # from a data frame of several types
            return data.astype(complex if any(map(is_complex, data.flat)) else float)
        found = "strings" if kind in "SUT" else f"dtype {data.dtype}"
        raise TypeError(f"Expected numbers, got {found}.")
    return data if data.dtype.isnative else data.astype(data.dtype.newbyteorder())


def as_floats(data: Any) -> Any:
    """A private floating-point copy of `data`. Integers and booleans become float64."""
    data = as_numbers(data)
    if isinstance(data, np.ndarray):
        return data.copy("K") if is_inexact(data) else data.astype(np.float64)
    if isinstance(data, np.inexact):
        return data
    return np.complex128(data) if is_complex(data) else np.float64(data)


def laid_out_like(data: Any, old: Any) -> Any:
    """`data` in the memory order of `old`, which decides what reshapes are views."""
    if type(old) is not np.ndarray or (type(data) is np.ndarray and data.strides == old.strides):
        return data
    array = np.empty_like(old)
    array[...] = data
    return array


def shape_of(data: Any) -> tuple[int, ...]:
    """The shape of an array, a Value or a Python number."""
    return getattr(data, "shape", ())


def dtype_of(data: Any) -> np.dtype:
    """The dtype of an array, a Value or a Python number."""
    try:
        return data.dtype
    except AttributeError:
        return np.dtype(type(data))


def is_inexact(x: Any) -> bool:
    """Whether an array, a number, a Spec or a dtype is real or complex, and so has a derivative."""
    return getattr(getattr(x, "dtype", x), "kind", None) in ("f", "c") or type(x) in (
        float,
        complex,
    )


def is_complex(x: Any) -> bool:
    return getattr(getattr(x, "dtype", x), "kind", None) == "c" or type(x) is complex


def refuse_complex(result: Any, caller: str) -> None:
    if is_complex(result):
        raise TypeError(
            f"{caller} needs a real result, but this one is complex. Differentiate np.real, "
            "np.imag or abs of it, or use ag.jvp or ag.vjp."
        )


def cast_whole(data: Any, dtype: np.dtype, what: str) -> Any:
    """`data.astype(dtype)`, which refuses to drop an imaginary part."""
    if is_complex(data) and not is_complex(dtype):
        raise TypeError(f"{what} is complex, but goes with a real array.")
    return data.astype(dtype, copy=False)


def as_float64(data: Any, name: str) -> Any:
    """An argument that NumPy reads as float64, and refuses if it is complex."""
    if is_complex(data):
        raise TypeError(f"{name} must be real, but has dtype {data.dtype}.")
    return data.astype(np.float64, copy=False)


def real_dtype(dtype: np.dtype) -> np.dtype:
    """That of the parts of a complex dtype. Any other is its own."""
    return np.finfo(dtype).dtype if is_complex(dtype) else dtype


def float_dtype(data: Any) -> np.dtype:
    """The dtype that `as_floats` would give."""
    return data.dtype if is_inexact(data) else np.dtype(np.float64)


def filled_like(data: Any, number: float) -> Any:
    """Plain numbers of the shape and dtype of an array, a Value or a Python number."""
    shape, dtype = shape_of(data), dtype_of(data)
    return np.full(shape, number, dtype) if shape else dtype.type(number)


def agrees(a: Any, b: Any, noise: float = 0.0) -> bool:
    """Whether two results are equal, but for the rounding of another way to compute them."""
    a, b = np.asarray(a), np.asarray(b)
    if a.shape != b.shape:
        return False
    tolerance = max(np.finfo(float_dtype(x)).eps for x in (a, b)) ** 0.5
    size = np.max(np.abs(b), where=np.isfinite(b), initial=0)
    return np.allclose(a, b, tolerance, tolerance * size + noise, equal_nan=True)


def or_zeros(cotangents: Any, results: Any) -> tuple[Any, ...]:
    """The cotangents of several results, with zeros in place of None."""
    return tuple([filled_like(y, 0) if g is None else g for g, y in zip(cotangents, results)])


def made_up(shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """Numbers in little memory that are valid as an index, a divisor or a matrix to factorise."""
    core = np.full(shape[-2:], is_inexact(dtype), dtype)
    if is_inexact(dtype) and len(shape) > 1:
        np.fill_diagonal(core, 2)
    return core[()] if core.shape == shape else np.broadcast_to(core, shape)


def blank(shape: tuple[int, ...]) -> np.ndarray:
    """An array that takes no memory, on which NumPy checks an index or works out a shape."""
    return np.ndarray(shape, bool, b"\0", 0, (0,) * len(shape))


def reduced_shape(shape: tuple[int, ...], axis: tuple[int, ...], keepdims: bool) -> tuple[int, ...]:
    return tuple([1 if k in axis else n for k, n in enumerate(shape) if keepdims or k not in axis])
