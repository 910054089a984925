"""The engine. Read `node`, `primitive`, `backward`, `value`, `mode` and `hooks`, in that order.

**`(x * y).backward()`**. `ops/methods.py` sends `*` to a primitive like this one. `apply` computes
the product and records a node. The sweep then visits the nodes from the newest, and each rule turns
the *cotangent* `g` of a result (the loss's derivative with respect to it) into that of an argument.

>>> from autograd.core.primitive import Primitive
>>> rules = [lambda g, out, x, y: g * y, lambda g, out, x, y: g * x]
>>> times = Primitive(np.multiply, rules, "times").apply
>>> x, y = ag.Value(2.0), ag.Value(3.0)
>>> times(x, y).backward()
>>> float(x.grad), float(y.grad)
(3.0, 2.0)

**`grad(grad(f))`**. Each `grad` marks its variable with a *tag* of its own, which results inherit,
and sweeps only the nodes with that tag. If they carry other tags too, the rules get Values, so the
sweep is recorded like any other code and the outer `grad` can differentiate it.
The variable gets a node of its own, the *floor* at which that sweep stops. `transforms/tape.py` is
this function, for plain and nested arguments too, and any number of results:

>>> from autograd.core.backward import Sweep
>>> from autograd.core.mode import borrow_tag, return_tag
>>> from autograd.core.node import Node
>>> from autograd.core.value import value_of
>>> copy = Primitive(lambda x: x, [lambda g, out, x: g], "copy")
>>> def grad(f):
...     def derivative(x):
...         tag = borrow_tag()
...         variable = Node(copy, [x._node], [x._data], {}, x._data, x._tags | tag)
...         result = f(value_of(x._data, variable, variable.tags))
...         sweep = Sweep(tag, floor=variable.order, outer_tags=result._tags & ~tag)
...         sweep.send(result._node, np.float64(1))
...         sweep.run()
...         return_tag(tag)
...         return sweep.cotangents[variable]
...     return derivative
>>> grad(grad(lambda x: times(x, times(x, x))))(x).item()
12.0
"""
