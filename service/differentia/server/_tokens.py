"""Bearer tokens, kept as SHA-256 hashes. They are long and random, so a slow hash would add nothing."""

import hashlib
import hmac
import logging
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from differentia.errors import InvalidArgumentError, UnauthenticatedError

_LOG = logging.getLogger("differentia.server")
_ENTRY = re.compile(r"(?P<hash>[0-9a-fA-F]{64})(?:\s+(?P<name>.*))?")
_TOKEN_BYTES = 32


def _hash_of(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def add_token(name: str, token_hashes: Path, output: Path) -> None:
    """Write a new token to `output`, and add its hash and name to the server's file."""
    if not re.fullmatch(r"\w[\w.@\- ]{0,99}", name):
        raise InvalidArgumentError("Name the token with up to 100 letters, digits, spaces, '_', '.', '@' and '-'.")
    if output.resolve() == token_hashes.resolve():
        raise InvalidArgumentError("The token and the hashes must go in different files.")
    secret = secrets.token_urlsafe(_TOKEN_BYTES)
    try:
        with token_hashes.open("a+b") as hashes:
            output.touch(0o600, exist_ok=False)
            output.write_text(f"{secret}\n")
            hashes.seek(0)
            line_break = "" if hashes.read()[-1:] in (b"", b"\n") else "\n"
            hashes.write(f"{line_break}{_hash_of(secret)} {name}\n".encode())
    except OSError as error:
        raise InvalidArgumentError(f"{error.filename or output}: {error.strerror}.") from None


def read_hashes(path: Path) -> tuple[dict[str, str], str]:
    """Return each hash's caller, and what is wrong with the file, if anything. A bad line is never quoted."""
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        return {}, f"{path}: {error.strerror}."
    callers = {}
    fault = ""
    for number, line in enumerate(map(str.strip, lines), start=1):
        if entry := _ENTRY.fullmatch(line):
            callers[entry["hash"].lower()] = entry["name"] or ""
        elif line and not line.startswith("#") and not fault:
            fault = f"{path}: line {number} is not a SHA-256 hash and a name. Use `differentia token`."
    return callers, fault


class _Loaded(NamedTuple):
    """One value, so that no thread sees a new stamp with the old callers."""

    stamp: tuple[int, ...]
    callers: dict[str, str]  # by hash


class Tokens:
    """Reads its file again whenever it changes. A line or a file that cannot be read admits nobody."""

    def __init__(self, path: Path) -> None:
        self._path = path
        stamp = _stamp(path)
        callers, fault = read_hashes(path)
        if fault:
            raise InvalidArgumentError(fault)
        self._loaded = _Loaded(stamp, callers)

    def caller(self, authorization: str) -> str:
        """Return the name that goes with the header's token."""
        self._reload_if_changed()
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise UnauthenticatedError("This server needs a token, in the header `authorization: Bearer TOKEN`.")
        presented = _hash_of(token.strip())
        names = [name for known, name in self._loaded.callers.items() if hmac.compare_digest(known, presented)]
        if not names:
            raise UnauthenticatedError("The token is wrong, or has been revoked.")
        return names[0]

    def _reload_if_changed(self) -> None:
        stamp = _stamp(self._path)
        if stamp == self._loaded.stamp:
            return
        callers, fault = read_hashes(self._path)
        self._loaded = _Loaded(stamp, callers)
        if fault:
            _LOG.error("%s", fault)


def _stamp(path: Path) -> tuple[int, ...]:
    """Return what changes when the file is edited or replaced."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
