"""`jit`: when to trace, when to reuse a program, and when to run eagerly. No LLVM here."""
