"""The shared native runtime, and the threads that take blocks from it."""

import contextvars
import ctypes
import functools
import os
import threading
from collections.abc import Callable
from typing import Any

from autograd.compiler.codegen.llvm import Library, host
from autograd.compiler.runtime import cpython
from autograd.compiler.runtime.cpython import python_api
from autograd.compiler.runtime.tables import Pool, Thread, thread_word

MAX_THREADS = 64
_FASTCALL = 0x80


def thread_count() -> int:
    """VALUEGRAD_NUM_THREADS if it is set, or else our cores, up to OMP_NUM_THREADS."""
    setting = os.environ.get("VALUEGRAD_NUM_THREADS")
    if setting is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, _openmp_limit(), MAX_THREADS)
    if not setting.isdecimal() or not 1 <= int(setting) <= MAX_THREADS:
        raise ValueError(f"VALUEGRAD_NUM_THREADS must be from 1 to {MAX_THREADS}, not {setting!r}.")
    return int(setting)


def _openmp_limit() -> int:
    """The share that joblib, Dask or a cluster's scheduler gives this process."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    # An invalid value is ignored, as OpenMP ignores it.
    return int(outermost) if outermost.isdecimal() and int(outermost) else MAX_THREADS


class Runtime:
    def __init__(self) -> None:
        self.pool = (ctypes.c_int64 * thread_word(MAX_THREADS, 0))()
        self.library = Library(cpython.source(ctypes.addressof(self.pool)), host())
        self.name = ctypes.create_string_buffer(b"native_step")
        definition = (ctypes.addressof(self.name), self.library.address("call"), _FASTCALL, 0)
        self.definition = (ctypes.c_int64 * 4)(*definition)
        self._forget_workers()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_workers)
        # Never freed: workers may still be looking for work while the interpreter shuts down.
        python_api("Py_IncRef", None, ctypes.py_object)(self)

    def _forget_workers(self) -> None:
        ctypes.memset(self.pool, 0, ctypes.sizeof(self.pool))
        self.started = 0
        self.lock = threading.Lock()

    def function(self, plan_address: int, keep_alive: object) -> Callable[..., Any]:
        """A built-in Python function that runs a plan."""
        pointer, thing = ctypes.c_void_p, ctypes.py_object
        new = python_api("PyCFunction_NewEx", thing, pointer, thing, pointer)
        return new(ctypes.addressof(self.definition), (plan_address, keep_alive), None)

    def start_workers(self) -> None:
        with self.lock:
            wanted = thread_count() - 1
            while self.started < wanted:
                self._start(self.started + 1)
                self.started += 1
            self.pool[Pool.WORKERS] = wanted

    def _start(self, thread: int) -> None:
        lock = python_api("PyThread_allocate_lock", ctypes.c_void_p)()
        python_api("PyThread_acquire_lock", ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(lock, 1)
        self.pool[thread_word(thread, Thread.LOCK)] = lock
        prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
        work = prototype(self.library.address("worker"))
        args = (ctypes.addressof(self.pool), thread)
        worker = threading.Thread(target=work, args=args, name=f"valuegrad-{thread}", daemon=True)
        contextvars.Context().run(worker.start)  # or it may keep the caller's context for ever


@functools.cache
def shared_runtime() -> Runtime:
    return Runtime()
