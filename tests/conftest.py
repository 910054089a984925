import pytest

from autograd.compiler.codegen import llvm as machine

# Bytes in a vector, and vector registers. LLVM splits vectors that are wider than the host's.
WIDTHS = {"avx512": (64, 32), "avx2": (32, 16), "neon": (16, 32)}


@pytest.fixture(params=WIDTHS)
def each_width(request):
    vector_bytes, registers = WIDTHS[request.param]
    token = machine.PRETEND.set(
        machine.host()._replace(vector_bytes=vector_bytes, registers=registers)
    )
    yield
    machine.PRETEND.reset(token)
