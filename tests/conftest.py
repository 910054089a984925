import pytest

from autograd.compiler.codegen import llvm

# Bytes in a vector, and vector registers. LLVM splits vectors that are wider than the host's.
WIDTHS = {"avx512": (64, 32), "avx2": (32, 16), "neon": (16, 32)}


@pytest.fixture(params=WIDTHS)
def each_width(request):
    vector_bytes, registers = WIDTHS[request.param]
    token = llvm.TARGET_OVERRIDE.set(
        llvm.host()._replace(vector_bytes=vector_bytes, registers=registers)
    )
    yield
    llvm.TARGET_OVERRIDE.reset(token)
