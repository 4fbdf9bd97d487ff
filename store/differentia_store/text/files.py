"""Reading and writing whole files, and saying which file an error is about."""

import gzip
import io
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from differentia_store import limits
from differentia_store.errors import InvalidArgumentError, InvalidNetworkError, LimitExceededError

_CHUNK_BYTES = 2**20
_GZIP_LEVEL = 6  # the gzip command's own balance of time and size


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """Return the extension that tells the format: ".bif" for "Asia.BIF.gz"."""
    if is_gzipped(path):
        path = path.with_suffix("")
    return path.suffix.lower()


def open_bytes(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def check_size(path: Path, limit: int = limits.FILE_BYTES) -> None:
    """Refuse a file past the limit without holding it in memory."""
    limit = min(limit, limits.FILE_BYTES)
    size = _expanded_size(path, limit) if is_gzipped(path) else path.stat().st_size
    if size > limit:
        raise too_large(limit)


def _expanded_size(path: Path, limit: int) -> int:
    """Count the bytes that a compressed file holds, and stop once they are past the limit."""
    size = 0
    with open_bytes(path) as stream:
        while size <= limit:
            chunk = stream.read(_CHUNK_BYTES)
            if not chunk:
                break
            size += len(chunk)
    return size


def expansion_limit(path: Path) -> int:
    """Return how much a compressed file of records may hold. Real ones expand far less."""
    return max(limits.ALWAYS_EXPANDED, limits.EXPANSION * path.stat().st_size)


def too_large(limit: int) -> LimitExceededError:
    return LimitExceededError(f"The content is larger than the limit of {limit >> 20} MiB.")


def read_bytes(path: Path) -> bytes:
    check_size(path)
    with open_bytes(path) as stream:
        return stream.read()


@contextmanager
def replacing(path: Path, scratch: Path | None = None) -> Iterator[io.BufferedIOBase]:
    """Write a file that takes the old one's place only once it is whole. Until then it is hidden, or in `scratch`."""
    partial = (scratch or path.parent) / f".{path.name}.{uuid.uuid4().hex}"
    try:
        with partial.open("wb") as file:
            if is_gzipped(path):
                # With no name and no time in the header, the same content gives the same bytes.
                with gzip.GzipFile(filename="", mode="wb", compresslevel=_GZIP_LEVEL, fileobj=file, mtime=0) as stream:
                    yield stream
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def errors_about(place: object, kind: type[InvalidArgumentError] = InvalidNetworkError) -> Iterator[None]:
    """Start the message of any input or file error with `place`. One with no class of its own becomes a `kind`."""
    try:
        yield
    except InvalidArgumentError as error:
        error_class = kind if type(error) is InvalidArgumentError else type(error)
        raise error_class(f"{place}: {error}") from None
    except UnicodeDecodeError:
        raise kind(f"{place}: The file is not UTF-8 text. Save it again as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise kind(f"{place}: {getattr(error, 'strerror', None) or error}.") from None


def visible_files(folder: Path) -> list[Path]:
    """Return the files in a folder and below it, in order, without those that are hidden."""
    files = []
    for file in folder.rglob("*"):
        is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        if file.is_file() and not is_hidden:
            files.append(file)
    return sorted(files)
