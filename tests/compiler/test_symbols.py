import re

import numpy as np
import pytest
from llvmlite import binding

import autograd as ag
from autograd.compiler.codegen import llvm, symbols
from autograd.compiler.codegen.builder import Code, Type, module
from autograd.compiler.codegen.operations import OPERATIONS
from tests.compiler.inspection import compile_for, numpy_calls


@pytest.fixture
def missing(monkeypatch):
    names, is_present = set(), symbols.is_present
    monkeypatch.setattr(symbols, "is_present", lambda name: name not in names and is_present(name))
    symbols.can_link.cache_clear()
    yield names
    symbols.can_link.cache_clear()


def test_symbols_are_looked_up_in_the_process():
    assert symbols.is_present("cos")
    assert not symbols.is_present("a_function_that_no_library_has")


@pytest.mark.parametrize(
    ("name", "function", "calls"),
    [
        ("hypotf", lambda x: np.hypot(x, x + 1), ["hypot"]),
        ("floorf", lambda x: np.floor(3 * x) + 1, ["floor"]),
        ("sinf", lambda x: np.sin(x) * np.cos(x), ["sin"]),
        ("fmaf", ag.grad(lambda x: np.sum(np.tanh(x))), ["tanh", "tanh_slope"]),
        ("hypot", lambda x: np.hypot(x, x + 1), [] if symbols.is_present("hypotf") else ["hypot"]),
    ],
)
def test_numpy_stands_in_for_a_missing_function(missing, name, function, calls):
    missing.add(name)
    x = np.linspace(-2, 2, 9, dtype=np.float32)
    assert numpy_calls(compile_for(function, x)) == calls
    np.testing.assert_allclose(ag.jit(function)(x), function(x), rtol=1e-5)


@pytest.mark.skipif(not llvm.host().triple.startswith("x86"), reason="needs LLVM's x86 target")
@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")])
def test_the_oldest_processor_calls_nothing_unforeseen(dtype):
    functions, foreseen = {}, {}
    for operation, (kinds, _, emit) in OPERATIONS.items():
        if "f" in kinds and operation != "where":
            count, name = getattr(operation, "nin", 2), getattr(operation, "__name__", operation)
            for lanes in (1, 2):
                code = functions[f"of_{name}{lanes}"] = Code(*[Type.of(dtype, lanes)] * count)
                result = emit(*code.parameters)
                code.result = result.type
                code.leave(result)
                foreseen[f"of_{name}{lanes}"] = symbols.needed(operation, dtype, count)
    target = binding.Target.from_triple("x86_64-pc-windows-msvc").create_target_machine("x86-64")
    parts = re.split(
        r"^(of_\w+):", target.emit_assembly(binding.parse_assembly(module(functions))), flags=re.M
    )
    called = {
        name: set(re.findall(r"(?:callq\s+|movabsq\s+\$)([a-z]\w*)", text))
        for name, text in zip(parts[1::2], parts[2::2])
    }
    assert called["of_floor1"] == {"floorf" if dtype == np.float32 else "floor"}
    for name in functions:
        assert called[name] <= foreseen[name], name
