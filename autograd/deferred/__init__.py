"""Deferred evaluation: a graph that keeps coming back is only recorded, and then runs compiled.

account    when to record, and when to compile; `costs` has the estimates
methods    the methods that a Value has meanwhile, which hand each call to the
recorder   which puts it off or runs it, by what `calls` has found out about its kind
backlog    the calls that were put off, and `values`, which stand for their results
programs   those calls, or their gradient, as machine code; `levels` for many scalars

Whatever this package does not expect falls back to running the recorded calls through the ordinary
engine, which builds the very graph that running them at once would have built.
"""
