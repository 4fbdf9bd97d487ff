"""From a body's bytes to its text: compression, and Unicode's encodings."""

import gzip
import io
import json
import zlib

from differentia.errors import InvalidArgumentError, LimitExceededError
from differentia.messages.requests import MOST_REQUEST_BYTES

ACCEPTED_ENCODINGS = "gzip, deflate"
_MOST_ENCODINGS = 2  # HTTP allows a list, and each costs a pass over the body


class UnsupportedEncodingError(InvalidArgumentError):
    reason = "UNSUPPORTED_ENCODING"


def body_text(content: bytes, content_encoding: str) -> str:
    """Return the text of a body, given its Content-Encoding header."""
    names = [name.strip().lower() for name in content_encoding.split(",")]
    encodings = [name for name in names if name not in ("", "identity")]
    if encodings and not _is_plain_json(content):
        if len(encodings) > _MOST_ENCODINGS:
            raise UnsupportedEncodingError(f"A body may be compressed {_MOST_ENCODINGS} times at most.")
        for encoding in reversed(encodings):
            content = _decompressed(content, encoding)
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError as error:
        raise InvalidArgumentError(f"The body must be a JSON object, in UTF-8: {error}.") from None


def _is_plain_json(content: bytes) -> bool:
    """Tell a body that is not compressed, whatever its header says. Some clients put their charset there."""
    try:
        return content.decode("utf-8-sig").lstrip().startswith(("{", "["))
    except UnicodeError:
        return False


def _decompressed(content: bytes, encoding: str) -> bytes:
    """Decompress no more than one byte past the limit, so that a small body cannot fill the memory."""
    try:
        if encoding in ("gzip", "x-gzip"):
            expanded = gzip.GzipFile(fileobj=io.BytesIO(content)).read(MOST_REQUEST_BYTES + 1)
        elif encoding == "deflate":
            expanded = _inflated(content)
        else:
            raise UnsupportedEncodingError(f"A body may be compressed with gzip or deflate, not {encoding[:40]!r}.")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InvalidArgumentError(f"The body is not valid {encoding}, which its Content-Encoding says.") from None
    if len(expanded) > MOST_REQUEST_BYTES:
        raise LimitExceededError(f"Once decompressed, the body is past the limit of {MOST_REQUEST_BYTES:,} bytes.")
    return expanded


def _inflated(content: bytes) -> bytes:
    """Read zlib's format, or else the bare stream that some clients send as "deflate"."""
    try:
        return _zlib_stream(content, zlib.MAX_WBITS)
    except zlib.error:
        return _zlib_stream(content, -zlib.MAX_WBITS)


def _zlib_stream(content: bytes, window_bits: int) -> bytes:
    stream = zlib.decompressobj(window_bits)
    expanded = stream.decompress(content, MOST_REQUEST_BYTES + 1)
    is_whole = stream.eof and not stream.unused_data
    if not is_whole and len(expanded) <= MOST_REQUEST_BYTES:
        raise zlib.error("it is cut short, or something follows it")
    return expanded
