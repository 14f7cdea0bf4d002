"""The file format of checkpoints and bundles: a zip of a JSON manifest, .npy arrays and ONNX graphs.

It is data only. Nothing is unpickled or unpacked to disk, and every member is checked against the manifest.
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from edgeagent.api import Arrays
from edgeagent.disk import write_whole
from edgeagent.errors import InputError

VERSION = 1
LARGEST_BYTES = 256 * 2**20
MANIFEST = "manifest.json"
HASH_DIGITS = 12

Format = Literal["checkpoint", "bundle"]
REMEDY = {"checkpoint": "make a bundle of it with `edgeagent export`", "bundle": "it is ready for `--model`"}


class Header(msgspec.Struct, frozen=True):
    """The part of the manifest that no version changes."""

    format: Format
    version: int


class Plugin(msgspec.Struct, frozen=True):
    package: str
    version: str
    state_version: int

    def __str__(self) -> str:
        return f"{self.package} {self.version} (state version {self.state_version})"


class Manifest(Header, frozen=True):
    detector: str
    options: dict[str, Any]
    channels: tuple[str, ...]
    plugin: Plugin
    period: Annotated[float, msgspec.Meta(gt=0)] | None  # seconds between rows, if they kept a rhythm
    checksums: dict[str, str] = msgspec.field(default_factory=dict)  # SHA-256 by member name


@dataclass(frozen=True)
class Archive:
    manifest: Manifest
    arrays: dict[str, Arrays]  # by folder, then by name
    graphs: dict[str, bytes] = field(default_factory=dict)
    hash: str = ""  # how the SHA-256 of the file that it was read from starts

    def write(self, path: Path) -> None:
        members = {f"graphs/{name}.onnx": graph for name, graph in self.graphs.items()}
        for folder, arrays in self.arrays.items():
            for name, array in arrays.items():
                np.save(buffer := io.BytesIO(), array, allow_pickle=False)
                members[f"{folder}/{name}.npy"] = buffer.getvalue()
        checksums = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
        manifest = msgspec.json.encode(msgspec.structs.replace(self.manifest, checksums=checksums))
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in {MANIFEST: msgspec.json.format(manifest), **members}.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        write_whole(path, packed.getvalue())


def read_archive(path: Path, wanted: Format) -> Archive:
    try:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            unpacked = _unpack(archive, wanted)
            file.seek(0)
            return replace(unpacked, hash=hashlib.file_digest(file, "sha256").hexdigest()[:HASH_DIGITS])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        KeyError,
        ValueError,
        EOFError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise InputError(f"{path}: not a {wanted}, or a damaged one: {error}") from None


def _unpack(archive: zipfile.ZipFile, wanted: Format) -> Archive:
    if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
        raise InputError(f"unpacks to more than the limit of {LARGEST_BYTES >> 20} MB")
    header = msgspec.json.decode(archive.read(MANIFEST), type=Header)
    if header.format != wanted:
        raise InputError(f"this is a {header.format}, not a {wanted}; {REMEDY[header.format]}")
    if header.version > VERSION:
        raise InputError(f"format version {header.version} is newer than this edgeagent reads; upgrade it")
    unpacked = Archive(msgspec.json.decode(archive.read(MANIFEST), type=Manifest), {})
    for member, checksum in unpacked.manifest.checksums.items():
        content = archive.read(member)
        if hashlib.sha256(content).hexdigest() != checksum:
            raise ValueError(f"{member} does not match its checksum")
        folder, _, name = member.partition("/")
        if folder == "graphs":
            unpacked.graphs[name.removesuffix(".onnx")] = content
        else:
            array = np.load(io.BytesIO(content), allow_pickle=False)
            unpacked.arrays.setdefault(folder, {})[name.removesuffix(".npy")] = array
    return unpacked
