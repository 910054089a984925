"""The dependencies. Two are left out where they have no wheel, since valuegrad runs without them.

Environment markers cannot tell musl from glibc, or a free-threaded Python from another.
"""

from collections.abc import Iterable

from packaging.tags import Tag, sys_tags

EVERYWHERE = [
    "numpy>=2.3,<3",  # compiled code reads arrays by the C layout of NumPy 2
    "scipy>=1.17",  # autograd.scipy follows its signatures and results
    "graphviz>=0.21,<0.22",  # a Drawing overrides private methods
    "optree>=0.14",
    "safetensors>=0.5",
    "tqdm>=4.66",
]
NOT_WINDOWS_ON_ARM = "sys_platform != 'win32' or platform_machine != 'ARM64'"
LLVMLITE = f"llvmlite>=0.45,<0.51; {NOT_WINDOWS_ON_ARM}"  # we hold its private lock around a fork
PYGRAPHVIZ = f"pygraphviz>=2; {NOT_WINDOWS_ON_ARM}"


def dependencies(tags: Iterable[Tag]) -> list[str]:
    """Those for a Python that can install wheels with these tags."""
    tags = list(tags)
    if any(tag.platform.startswith("musllinux") for tag in tags):
        return EVERYWHERE
    has_stable_abi = any(tag.abi == "abi3" for tag in tags)  # a free-threaded Python has not
    return [*EVERYWHERE, LLVMLITE, *[PYGRAPHVIZ] * has_stable_abi]


if __name__ == "__main__":
    from setuptools import setup

    setup(install_requires=dependencies(sys_tags()))
