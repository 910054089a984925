"""The processor that code is made for, and LLVM, which makes it."""

import functools
import os
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

from llvmlite import binding


class Machine(NamedTuple):
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int


@functools.cache
def host() -> Machine:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    triple, features = binding.get_process_triple(), binding.get_host_cpu_features()
    vector_bytes = 64 if features.get("avx512f") else 32 if features.get("avx") else 16
    registers = 16 if triple.startswith("x86") and vector_bytes < 64 else 32
    return Machine(triple, binding.get_host_cpu_name(), features.flatten(), vector_bytes, registers)


# Tests set this to make code with the vectors and registers of another processor.
TARGET_OVERRIDE: ContextVar[Machine | None] = ContextVar("machine", default=None)


def current() -> Machine:
    return TARGET_OVERRIDE.get() or host()


def target_machine(machine: Machine) -> binding.TargetMachine:
    target = binding.Target.from_triple(machine.triple)
    return target.create_target_machine(machine.cpu, machine.features, opt=2, jit=True)


class Library:
    """Machine code, which is freed with this object."""

    def __init__(self, source: str, machine: Machine) -> None:
        self._context = binding.create_context()  # its own, since a context never shrinks
        module = binding.parse_assembly(source, self._context)
        module.triple = machine.triple
        module.verify()
        target = target_machine(machine)
        if "@llvm.memcpy" in source:  # a loop, whose carry should be in registers
            passes = binding.create_new_module_pass_manager()
            passes.add_sroa_pass()
            options = binding.create_pipeline_tuning_options()
            passes.run(module, binding.create_pass_builder(target, options))
        engine = binding.create_mcjit_compiler(module, target)
        engine.finalize_object()
        self.address = engine.get_function_address
        # The engine must go before its context. At exit, threads may still be running the code.
        weakref.finalize(self, _close, engine, self._context).atexit = False


def _close(engine: binding.ExecutionEngine, context: binding.context.ContextRef) -> None:
    engine.close()
    context.close()


_libraries: weakref.WeakValueDictionary[Any, Library] = weakref.WeakValueDictionary()
_lock = binding.ffi.lib._lock  # which llvmlite holds in each call, those of finalizers too
if hasattr(os, "register_at_fork"):  # Windows has no fork
    # A child must not inherit LLVM halfway through another thread's work.
    os.register_at_fork(
        before=_lock.__enter__, after_in_parent=_lock.__exit__, after_in_child=_lock.__exit__
    )


def load(source: str, machine: Machine) -> Library:
    """Compile LLVM IR, unless a program that is still alive has the very same."""
    with _lock:
        library = _libraries.get((source, machine))
        if library is None:
            library = _libraries[source, machine] = Library(source, machine)
        return library
