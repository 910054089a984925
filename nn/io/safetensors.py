"""The file on disk: named arrays and a few notes, as safetensors. docs/saving.md has the format."""

import hashlib
import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nn._arguments import is_complex

VERSION = 3
REAL_VERSION = 2  # of a file with no complex array, which older releases can read
VERSION_KEY = "valuegrad.version"
NOTES_KEY = "valuegrad.notes"
CHECKSUM_KEY = "valuegrad.checksum"
COMPLEX_KEY = "valuegrad.complex"

FilePath = str | os.PathLike[str]


class Archive(NamedTuple):
    path: FilePath
    arrays: dict[str, Any]
    notes: dict[str, Any]

    def group(self, prefix: str) -> dict[str, np.ndarray]:
        """The arrays whose keys start with `prefix`, by the rest of their keys."""
        items = self.arrays.items()
        return {key.removeprefix(prefix): x for key, x in items if key.startswith(prefix)}

    def write(self) -> None:
        """Replace the file in one step, so that it is always the old one or the new one."""
        from safetensors import SafetensorError
        from safetensors.numpy import save

        # safetensors takes an array's memory as it lies, whatever its strides.
        arrays = {key: np.asarray(x, order="C") for key, x in self.arrays.items()}
        notes = json.dumps(self.notes, default=lambda array: array.tolist())
        metadata = {VERSION_KEY: str(REAL_VERSION), NOTES_KEY: notes}
        # safetensors has no complex128, so the two parts lie along a last axis.
        pairs = {k: x[..., None].view(x.real.dtype) for k, x in arrays.items() if is_complex(x)}
        if pairs:
            metadata |= {VERSION_KEY: str(VERSION), COMPLEX_KEY: json.dumps(list(pairs))}
        try:
            content = save(arrays | pairs, metadata | {CHECKSUM_KEY: _checksum(metadata, arrays)})
        except SafetensorError as error:
            raise TypeError(f"{self.path} cannot hold these arrays: {error}") from error
        target = as_target(self.path)
        draft = target.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)


def as_target(path: FilePath) -> Path:
    """The file that a path stands for, once links are followed."""
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"The folder of {path} does not exist.")
    return target


def read(path: FilePath) -> Archive:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(as_target(path), framework="numpy") as file:
            metadata, keys = file.metadata() or {}, file.keys()
            _check_version(path, metadata.get(VERSION_KEY, ""))
            arrays = {key: file.get_tensor(key) for key in keys}
        notes = json.loads(metadata.get(NOTES_KEY, ""))
        paired = json.loads(metadata.get(COMPLEX_KEY, "[]"))
        arrays |= {key: _as_complex(x) for key, x in arrays.items() if key in paired}
    except (SafetensorError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is truncated, damaged or no safetensors file: {error}") from error
    has_checksum = metadata[VERSION_KEY] != "1" or CHECKSUM_KEY in metadata
    if has_checksum and metadata.get(CHECKSUM_KEY) != _checksum(metadata, arrays):
        raise ValueError(f"{path} is damaged: its content does not match its checksum.")
    return Archive(path, arrays, notes)


def _as_complex(pairs: np.ndarray) -> np.ndarray:
    return pairs.view(np.result_type(pairs.dtype, 1j))[..., 0]


def digest(notes: Any, arrays: dict[str, np.ndarray]) -> str:
    """The SHA-256 of some JSON and of named arrays."""
    keys = sorted(arrays)
    layout = [[key, arrays[key].dtype.name, arrays[key].shape] for key in keys]
    state = hashlib.sha256(json.dumps([notes, layout]).encode())
    for key in keys:
        state.update(np.ascontiguousarray(arrays[key], arrays[key].dtype.newbyteorder("<")).data)
    return state.hexdigest()


def _checksum(metadata: dict[str, str], arrays: dict[str, np.ndarray]) -> str:
    return digest([metadata[VERSION_KEY], metadata[NOTES_KEY]], arrays)


def _check_version(path: FilePath, version: str) -> None:
    if not version.isdecimal():
        raise ValueError(f"{path} has no format version, so nn.save did not write it.")
    if int(version) > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this release reads up to version "
            f"{VERSION}. Upgrade valuegrad."
        )
