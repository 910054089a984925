"""From a traced function to machine code, one stage a file.

lower      graph -> tensors: maps, reductions, views, and NumPy calls for the rest
           (expansions, small_matrices and selections write some steps out in others)
simplify   rewrites each tensor as it is made
fuse       tensors -> kernels, each one nest of loops
vectorize  picks each kernel's vector axis and register tile, and the layout of each buffer
blocks     runs neighbouring kernels block by block, for the cache and for threads
memory     gives each buffer a place
emit/      kernels -> LLVM IR
native     kernels -> a built-in function, run by the tables and threads of the shared runtime
pipeline   all of the above, and then native steps and NumPy calls in order
replay     NumPy calls alone, where machine code cannot run
program    one or the other
signature  what two calls must share for one program to serve both
entry      the quick way into a program
jit        the cache and the guards
"""
