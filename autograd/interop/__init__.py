"""`ag.passthrough`: other people's code, run with their calls led to the table of replacements.

`stand_ins.py` makes a stand-in for each entry, `sites.py` finds the names that hold the originals,
and `patching.py` swaps the two for as long as any thread needs it. SciPy's sparse classes
have their methods swapped instead (`sparse_classes.py`).
"""
