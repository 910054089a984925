"""The tables of 64-bit words that drive the runtime, with a name for each word.

With them, a program of any length compiles only its distinct kernels.
"""

from enum import IntEnum
from typing import Any

Plan = IntEnum(
    "Plan",
    "INPUTS N_INPUTS OUTPUTS N_OUTPUTS STAGES N_STAGES SHARED SCRATCH LONG SHARES TRIALS COUNTDOWN",
    start=0,
)
Array = IntEnum("Array", "DTYPE SCALAR_TYPE OTHER_TYPE NDIM SHAPE UNWRAP", start=0)
StageWord = IntEnum("StageWord", "CALLS N_CALLS BLOCKS LENGTH EXTENT SHARED", start=0)
Pool = IntEnum(
    "Pool", "WORKERS BUSY OPEN INSIDE STAGE SLOTS N_SLOTS SCRATCH HELPERS SPARE REST", start=0
)
Thread = IntEnum("Thread", "TAKEN LOCK ASLEEP", start=0)  # these follow the pool's, for each thread
THREAD_WORDS = 16  # so that no two threads share a cache line
Slots = IntEnum("Slots", "ABSOLUTE SHARED SCRATCH FIRST_ARRAY", start=0)


def thread_word(thread: Any, word: int) -> Any:
    return thread * THREAD_WORDS + (Pool.REST + word)
