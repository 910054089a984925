"""The native code that runs a stage's blocks, on one thread or on a pool of them."""

import sys
from typing import Any

from autograd.compiler.codegen.builder import I32, I64, POINTER, Code, Reg
from autograd.compiler.runtime.tables import Pool, Slots, StageWord, Thread, thread_word

SPINS = 200  # an idle worker looks for work this many microseconds or so before it sleeps


def _read(pool: Reg, word: Reg | int) -> Reg:
    return pool.code.emit(I64, f"load atomic i64, {pool.at(word, I64)} seq_cst, align 8")


def _update(pool: Reg, word: Reg | int, how: str, value: int) -> Reg:
    """Change a word atomically, and give what it was."""
    return pool.code.emit(I64, f"atomicrmw {how} {pool.at(word, I64)}, i64 {value} seq_cst")


def _let_others_run(code: Code) -> None:
    code.call("SwitchToThread" if sys.platform == "win32" else "sched_yield", I32)


def _run_block() -> Code:
    code = Code(POINTER, POINTER, I64)
    stage, slots, block = code.parameters
    length = stage.word(StageWord.LENGTH)
    low = block * length
    is_last = (block + 1).equals(stage.word(StageWord.BLOCKS))
    high = is_last.choose(stage.word(StageWord.EXTENT), low + length)
    calls = stage.word(StageWord.CALLS, POINTER)
    with code.loop(0, stage.word(StageWord.N_CALLS)) as call:
        function, operands = (calls.word(call.index * 2 + k, POINTER) for k in (0, 1))
        code.call(function, None, operands, slots, low, high, block)
    code.leave()
    return code


def _take_blocks() -> Code:
    """Run blocks of the pool's stage until none is left, with this thread's own scratch space."""
    code = Code(POINTER, I64)
    pool, thread = code.parameters
    stage, shared = pool.word(Pool.STAGE, POINTER), pool.word(Pool.SLOTS, POINTER)
    count = pool.word(Pool.N_SLOTS)
    slots = code.emit(POINTER, f"alloca i64, {count}")
    with code.loop(0, count) as slot:
        slots.at(slot.index, I64).store(shared.word(slot.index))
    scratch = shared.word(Slots.SCRATCH) + thread * pool.word(Pool.SCRATCH)
    slots.at(Slots.SCRATCH, I64).store(scratch)
    # Each thread starts on its own share, whose rows its cache may still hold, and then helps.
    threads, blocks = pool.word(Pool.HELPERS) + 1, stage.word(StageWord.BLOCKS)
    with code.loop(0, threads) as iteration:
        owner = thread + iteration.index
        owner = (owner < threads).choose(owner, owner - threads)
        first, end = owner * blocks / threads, (owner + 1) * blocks / threads
        with code.loop(0, end, 0) as taking:
            block = first + _update(pool, thread_word(owner, Thread.TAKEN), "add", 1)
            with code.when(block < end):
                code.call_own("run_block", stage, slots, block)
            taking.index = block
    code.leave()
    return code


def _worker() -> Code:
    code = Code(POINTER, I64)
    pool, thread = code.parameters
    lock = thread_word(thread, Thread.LOCK)
    with code.loop(0, 1, 0, [code.number(0)]) as idle:
        is_open = _read(pool, Pool.OPEN).differs(0)
        with code.when(is_open):
            # The caller closes the stage and then waits until no worker is inside.
            _update(pool, Pool.INSIDE, "add", 1)
            with code.when(_read(pool, Pool.OPEN).differs(0)):
                with code.when(thread <= pool.word(Pool.HELPERS)):
                    code.call_own("take_blocks", pool, thread)
            _update(pool, Pool.INSIDE, "sub", 1)
        looks = is_open.choose(0, idle.carried[0] + 1)
        with code.when((looks & 2047).equals(0)):
            _let_others_run(code)
        should_sleep = looks > SPINS * 2048
        with code.when(should_sleep):
            _update(pool, lock + 1, "xchg", 1)
            code.python("PyThread_acquire_lock", I32, pool.word(lock, POINTER), code.number(1, I32))
        idle.carried = [should_sleep.choose(0, looks)]
    return code


def _share_out(code: Code, pool: Reg, job: dict[Any, Reg]) -> None:
    """The caller works too, so a worker that is late, or lost in a fork, delays nothing."""
    for word, value in job.items():
        pool.at(word, I64).store(value)
    with code.loop(0, job[Pool.HELPERS] + 1) as thread:
        pool.at(thread_word(thread.index, Thread.TAKEN), I64).store(code.number(0))
    _update(pool, Pool.OPEN, "xchg", 1)
    with code.loop(0, job[Pool.HELPERS]) as worker:
        lock = thread_word(worker.index + 1, Thread.LOCK)
        with code.when(_update(pool, lock + 1, "xchg", 0).differs(0)):
            code.python("PyThread_release_lock", None, pool.word(lock, POINTER))
    code.call_own("take_blocks", pool, code.number(0))
    _update(pool, Pool.OPEN, "xchg", 0)
    with code.loop(0, 1, 0, [code.number(1)]) as wait:
        with code.when(_read(pool, Pool.INSIDE).equals(0)):
            _update(pool, Pool.BUSY, "xchg", 0)
            code.leave()
        with code.when((wait.carried[0] & 2047).equals(0)):
            _let_others_run(code)
        wait.carried = [wait.carried[0] + 1]


def _run_stage() -> Code:
    code = Code(POINTER, POINTER, POINTER, I64, I64, I64)
    pool, stage, slots, count, scratch, helpers = code.parameters
    blocks = stage.word(StageWord.BLOCKS)
    with (
        code.when(stage.word(StageWord.SHARED).differs(0) & (helpers > 0)),
        code.when(_update(pool, Pool.BUSY, "xchg", 1).equals(0)),
    ):
        job = {Pool.STAGE: stage, Pool.SLOTS: slots, Pool.N_SLOTS: count}
        _share_out(code, pool, {**job, Pool.SCRATCH: scratch, Pool.HELPERS: helpers})
    with code.loop(0, blocks) as block:
        code.call_own("run_block", stage, slots, block.index)
    code.leave()
    return code


def pool_functions() -> dict[str, Code]:
    return {
        "run_block": _run_block(),
        "take_blocks": _take_blocks(),
        "run_stage": _run_stage(),
        "worker": _worker(),
    }
