"""The native code that every program shares: the way in from Python, and out again."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from autograd.compiler.codegen.builder import I8, I32, I64, POINTER, Code, Reg, module
from autograd.compiler.runtime.tables import Array, Plan, Pool, Slots, StageWord
from autograd.compiler.runtime.thread_pool import pool_functions

# Where CPython and NumPy keep things, by their C headers.
_HEAD = object.__basicsize__
_TYPE, _SCALAR = _HEAD - 8, _HEAD
_DATA, _NDIM, _SHAPE, _DTYPE, _FLAGS = (_HEAD + 8 * word for word in (0, 1, 2, 5, 6))
_DTYPE_SCALAR, _DTYPE_BYTE_ORDER = _HEAD, _HEAD + 10
_CONTIGUOUS_AND_ALIGNED = 0x101
_ABI_VERSION, _ARRAY_TYPE, _RETURN, _NEW_FROM_DESCR = 0, 2, 76, 94  # in NumPy's table

MAX_KEPT = 128 << 20  # bytes of working memory that stay allocated between calls


def python_api(name: str, result: type | None, *arguments: type) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def _numpy_table() -> int:
    pointer = python_api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return pointer(np._core._multiarray_umath._ARRAY_API, None)  # type: ignore[attr-defined]


def _numpy_function(code: Code, position: int) -> Reg:
    return code.number(_numpy_table(), POINTER).word(position, POINTER)


def layout_is_known() -> bool:
    """Whether the offsets above are right. The shape pointer is read last, once the rest agree."""

    def read(address: int, kind: type[ctypes._SimpleCData] = ctypes.c_int64) -> int:
        return kind.from_address(address).value

    array, number, table = np.empty((3, 5), ">f4"), np.float64(1.5), _numpy_table()
    return (
        read(table + 8 * _ARRAY_TYPE) == read(id(array) + _TYPE) == id(np.ndarray)
        and ctypes.PYFUNCTYPE(ctypes.c_uint)(read(table + 8 * _ABI_VERSION))() >> 24 == 2
        and read(id(array) + _DATA) == array.ctypes.data
        and read(id(array) + _NDIM, ctypes.c_int32) == array.ndim
        and read(id(array) + _DTYPE) == id(array.dtype)
        and read(id(array) + _FLAGS, ctypes.c_int32) == array.flags.num
        and read(id(array.dtype) + _DTYPE_SCALAR) == id(array.dtype.type)
        and read(id(array.dtype) + _DTYPE_BYTE_ORDER, ctypes.c_char) == b">"
        and all(read(id(x) + _SCALAR, ctypes.c_double) == x for x in (number, float(number)))
        and read(read(id(array) + _SHAPE) + 8) == array.shape[1]
    )


def _check_input(code: Code, given: Reg, wanted: Reg, slot: Reg) -> None:
    """Put the address of an argument's data in `slot`, or return None if it is not as wanted."""

    def require(condition: Reg) -> None:
        with code.when(~condition):
            none = code.number(id(None), POINTER)
            code.python("Py_IncRef", None, none)
            code.leave(none)

    type, ndim = given.at(_TYPE).load(I64), wanted.word(Array.NDIM)
    scalar_type = wanted.word(Array.SCALAR_TYPE)
    is_array = type.equals(id(np.ndarray))
    with code.when(~is_array):
        is_number = type.equals(scalar_type) | type.equals(wanted.word(Array.OTHER_TYPE))
        require(is_number & ndim.equals(0))
        slot.store(given.at(_SCALAR))
    with code.when(is_array):
        dtype = given.at(_DTYPE).load(POINTER)
        swapped = ord(">" if sys.byteorder == "little" else "<")
        require(
            given.at(_NDIM).load(I32).convert("sext", I64).equals(ndim)
            & dtype.at(_DTYPE_SCALAR).load(I64).equals(scalar_type)
            & dtype.at(_DTYPE_BYTE_ORDER).load(I8).differs(swapped)
            & (given.at(_FLAGS).load(I32) & _CONTIGUOUS_AND_ALIGNED).equals(_CONTIGUOUS_AND_ALIGNED)
        )
        shape, expected = given.at(_SHAPE).load(POINTER), wanted.word(Array.SHAPE, POINTER)
        with code.loop(0, ndim, may_skip=True) as axis:
            require(shape.word(axis.index).equals(expected.word(axis.index)))
        slot.store(given.at(_DATA).load(POINTER))


def _new_array(code: Code, wanted: Reg) -> Reg:
    dtype, null = wanted.word(Array.DTYPE, POINTER), code.number(0, POINTER)
    code.python("Py_IncRef", None, dtype)  # NumPy takes over a reference
    ndim = wanted.word(Array.NDIM).convert("trunc", I32)
    args = [code.number(id(np.ndarray), POINTER), dtype, ndim]
    args += [wanted.word(Array.SHAPE, POINTER), null, null, code.number(0, I32), null]
    return code.call(_numpy_function(code, _NEW_FROM_DESCR), POINTER, *args)


def _swap_spare(pool: Reg, memory: Reg) -> Reg:
    """One atomic step, so that a block has one owner even where Python has no GIL."""
    return pool.code.emit(POINTER, f"atomicrmw xchg {pool.at(Pool.SPARE, I64)}, {memory} acq_rel")


def _take_memory() -> Code:
    """A block whose first word is its size: the spare if it will do, since fresh pages are slow."""
    code = Code(POINTER, I64, result=POINTER)
    (pool, size), null = code.parameters, code.number(0, POINTER)
    spare = _swap_spare(pool, null)
    with code.when(spare.differs(null)):
        with code.when(spare.load(I64) >= size):
            code.leave(spare)
        code.python("PyMem_RawFree", None, spare)
    fresh = code.python("PyMem_RawMalloc", POINTER, size)
    with code.when(fresh.differs(null)):
        fresh.store(size)
    code.leave(fresh)
    return code


def _keep_memory() -> Code:
    code = Code(POINTER, POINTER)
    pool, memory = code.parameters
    with code.when(memory.load(I64) > MAX_KEPT):
        code.python("PyMem_RawFree", None, memory)
        code.leave()
    older = _swap_spare(pool, memory)
    with code.when(older.differs(code.number(0, POINTER))):
        code.python("PyMem_RawFree", None, older)
    code.leave()
    return code


def _call(pool_address: int) -> Code:
    """A CPython function: check the arguments, make the results, and run the stages."""
    code = Code(POINTER, POINTER, I64, result=POINTER)
    owner, args, _ = code.parameters
    pool, null = code.number(pool_address, POINTER), code.number(0, POINTER)
    address = code.python("PyTuple_GetItem", POINTER, owner, code.number(0))
    plan = code.python("PyLong_AsVoidPtr", POINTER, address)
    with code.when(plan.word(Plan.TRIALS).differs(0)):
        plan.at(Plan.COUNTDOWN, I64).store(left := plan.word(Plan.COUNTDOWN) - 1)
        with code.when(left <= 0):
            answer = code.python("PyObject_CallNoArgs", POINTER, plan.word(Plan.TRIALS, POINTER))
            with code.when(answer.equals(null)):
                code.leave(null)
            code.python("Py_DecRef", None, answer)
    n_inputs, n_outputs = plan.word(Plan.N_INPUTS), plan.word(Plan.N_OUTPUTS)
    count = n_inputs + n_outputs + Slots.FIRST_ARRAY
    slots = code.emit(POINTER, f"alloca i64, {count}")
    arrays = slots.at(Slots.FIRST_ARRAY, I64)

    def record(table: Plan, index: Reg, words: type[Array | StageWord]) -> Reg:
        return plan.word(table, POINTER).at(index * len(words), I64)

    with code.loop(0, n_inputs, may_skip=True) as i:
        wanted = record(Plan.INPUTS, i.index, Array)
        _check_input(code, args.word(i.index, POINTER), wanted, arrays.at(i.index, I64))

    results = code.python("PyTuple_New", POINTER, n_outputs)

    def out_of_memory_if_null(pointer: Reg) -> None:
        with code.when(pointer.equals(null)):
            code.python("Py_DecRef", None, results)
            code.leave(code.python("PyErr_NoMemory", POINTER))

    out_of_memory_if_null(results)
    with code.loop(0, n_outputs, may_skip=True) as i:
        array = _new_array(code, record(Plan.OUTPUTS, i.index, Array))
        out_of_memory_if_null(array)
        code.python("PyTuple_SetItem", I32, results, i.index, array)
        arrays.at(n_inputs + i.index, I64).store(array.at(_DATA).load(POINTER))

    # Each call has memory of its own, which is what makes it safe from several threads.
    is_long = plan.word(Plan.LONG).differs(0)
    helpers = plan.word(Plan.SHARES).differs(0).choose(pool.word(Pool.WORKERS), 0)
    shared, scratch = plan.word(Plan.SHARED), plan.word(Plan.SCRATCH)
    size = shared + scratch * (helpers + 1) + 64  # with room to skip the first word, and to align
    memory = code.call(Reg(code, POINTER, "@take_memory"), POINTER, pool, size)
    out_of_memory_if_null(memory)
    aligned = (memory.convert("ptrtoint", I64) + 64) & -64
    for slot, start in zip(Slots, [code.number(0), aligned, aligned + shared]):
        slots.at(slot, I64).store(start)

    interpreter = code.emit(POINTER, "alloca ptr")
    with code.when(is_long):
        interpreter.store(code.python("PyEval_SaveThread", POINTER))
    with code.loop(0, plan.word(Plan.N_STAGES), may_skip=True) as i:
        stage = record(Plan.STAGES, i.index, StageWord)
        code.call_own("run_stage", pool, stage, slots, count, scratch, helpers)
    with code.when(is_long):
        code.python("PyEval_RestoreThread", None, interpreter.load(POINTER))
    code.call_own("keep_memory", pool, memory)
    with code.when(is_long), code.when(code.python("PyErr_Occurred", POINTER).differs(null)):
        code.python("Py_DecRef", None, results)  # a signal's handler has raised, in a loop
        code.leave(null)

    with code.loop(0, n_outputs, may_skip=True) as i:
        with code.when(record(Plan.OUTPUTS, i.index, Array).word(Array.UNWRAP).differs(0)):
            array = code.python("PyTuple_GetItem", POINTER, results, i.index)
            code.python("Py_IncRef", None, array)
            scalar = code.call(_numpy_function(code, _RETURN), POINTER, array)
            out_of_memory_if_null(scalar)
            code.python("PyTuple_SetItem", I32, results, i.index, scalar)
    code.leave(results)
    return code


def source(pool_address: int) -> str:
    memory = {"take_memory": _take_memory(), "keep_memory": _keep_memory()}
    return module({**pool_functions(), **memory, "call": _call(pool_address)})
