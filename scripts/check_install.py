"""Install the latest commit into clean environments outside the checkout, and use it there.

    python scripts/check_install.py [wheel] [git] [oldest] [newest]

Each way runs the README's example and a drawing, with no compiler or `dot` on the PATH. `wheel` and
`git` install the core alone. `oldest` and `newest` add the extras, take the lowest or the highest
versions that the metadata allows on this Python, and also run the doctests and the core tests.
"""

import argparse
import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
WAYS = ("wheel", "git", "oldest", "newest")
EXTRAS = ("dask", "estimators", "plot", "testing")
CORE_TESTS = [
    "tests/core",
    "tests/engine",
    "tests/custom",
    "tests/nn/train/test_dask.py",
    "tests/nn/test_estimators.py",
    "tests/nn/io/test_models.py",
    "tests/jit_cache/test_cache.py",
    "tests/ops/shapes/test_reshaping.py",
    "tests/ops/products/test_matrices.py",
    "tests/ops/elementwise/test_arithmetic.py",
]
AFTER_THE_EXAMPLE = """
import sys, nn
assert ag.__file__.startswith(sys.prefix) and nn.__file__.startswith(sys.prefix)
assert "tanh" in ag.draw(error(w)).pipe(format="svg", encoding="utf-8")
print("The example and a drawing ran on NumPy", np.__version__)
"""


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> None:
    subprocess.run(command, cwd=cwd, env=env, check=True)


def lowest(requirements: list[str]) -> list[str]:
    return [requirement.replace(">=", "==", 1) for requirement in requirements]


def check(way: str, folder: Path) -> None:
    clone, python = folder / "clone", folder / "venv" / "bin" / "python"
    pip = (python, "-m", "pip", "--quiet", "--disable-pip-version-check")
    install = (*pip, "install", "--no-compile", "--only-binary=:all:")
    run("git", "clone", "--quiet", CHECKOUT, clone, cwd=folder)
    run(sys.executable, "-m", "venv", "venv", cwd=folder)

    if way == "git":
        run(*install, f"git+{CHECKOUT.as_uri()}", cwd=folder)
    else:
        run(*pip, "wheel", "--no-deps", clone, cwd=folder)
        (wheel,) = folder.glob("*.whl")
        (metadata,) = importlib.metadata.distributions(path=[str(wheel)])
        project = tomllib.loads((clone / "pyproject.toml").read_text("utf-8"))["project"]
        needs = [need for need in metadata.requires if "extra ==" not in need]
        needs += [need for name in EXTRAS for need in project["optional-dependencies"][name]]
        versions = {"oldest": lowest(needs), "newest": needs}
        others = [*versions[way], "pytest", "pandas", "xarray"] if way in versions else []
        run(*install, wheel, *others, cwd=folder)

    example = re.findall(r"```python\n(.*?)```", (clone / "README.md").read_text("utf-8"), re.S)[0]
    bare = {**os.environ, "PATH": str(python.parent)}
    run(python, "-I", "-c", example + AFTER_THE_EXAMPLE, cwd=folder, env=bare)
    if way in ("oldest", "newest"):
        run(python, "-m", "pytest", "-q", "autograd", "nn", *CORE_TESTS, cwd=clone)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ways", nargs="*", help="by default all four")
    ways = parser.parse_args().ways or WAYS
    if not set(ways) <= set(WAYS):
        parser.error(f"choose from {', '.join(WAYS)}")
    for way in ways:
        with tempfile.TemporaryDirectory() as folder:
            check(way, Path(folder))
        print(f"{way}: passed", flush=True)
