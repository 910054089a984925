import subprocess
import sys

PROGRAM = """
import gc, os, sys, threading, tracemalloc, warnings
import numpy as np

def state():
    hooks = sys.getprofile(), sys.gettrace(), sys.excepthook, list(warnings.filters)
    return hooks, np.geterr(), dict(os.environ), threading.active_count(), gc.get_threshold()

before = state()
tracemalloc.start()
import autograd
kept, peak = tracemalloc.get_traced_memory()
assert state() == before
assert peak - kept < 10 << 20, "freeing a large block changes the thresholds of glibc's malloc"
"""


def test_importing_changes_nothing_in_the_process():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
