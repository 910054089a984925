"""From a traced graph to machine code. The folders are the passes, in this order.

lower/     graph -> tensors: maps, reductions, views, and NumPy calls for the rest
schedule/  tensors -> kernels, with their vector loops, blocks and places in memory
codegen/   kernels -> LLVM IR -> machine code
runtime/   machine code -> a built-in function, run from tables by a pool of threads

`ir/` is what they hand to each other, and `pipeline` runs them. A `program` is the result, or a
`replay` by NumPy where machine code cannot run, or where the `estimates` say that it does not pay.
"""
