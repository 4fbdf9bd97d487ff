"""Reading and writing XML safely."""

import io
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import defusedxml
from defusedxml.ElementTree import iterparse

from differentia_store import limits
from differentia_store.errors import InvalidNetworkError, LimitExceededError


def parse(content: bytes, root_tag: str) -> Element:
    """Return the root, with every tag and attribute name in lower case and without its namespace."""
    try:
        root = _parse_within_limits(content)
    except LimitExceededError:
        raise  # it is a ValueError too, and says nothing of the encoding
    except ElementTree.ParseError as error:
        line, _ = error.position
        cause, _, _ = str(error).partition(":")
        raise InvalidNetworkError(f"line {line}: The XML is malformed: {cause}.") from None
    except defusedxml.DefusedXmlException:
        raise InvalidNetworkError("XML entities and external references are not allowed.") from None
    except (LookupError, ValueError) as error:
        raise InvalidNetworkError(f"line 1: The XML's encoding cannot be read: {error}.") from None
    if root.tag != root_tag:
        raise InvalidNetworkError(f"The root element is <{root.tag[:40]}>, and this format's is <{root_tag}>.")
    return root


def _parse_within_limits(content: bytes) -> Element:
    root = Element("")
    depth = 0
    count = 0
    for event, element in iterparse(io.BytesIO(content), ("start", "end")):
        if event == "end":
            depth -= 1
            continue
        if count == 0:
            root = element
        depth += 1
        count += 1
        limits.require_at_most(depth, limits.NESTING, "levels of nesting")
        limits.require_at_most(count, limits.XML_ELEMENTS, "XML elements")
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    return root


def text_of(element: Element) -> str:
    return "".join(element.itertext()).strip()


def texts(parent: Element, *tags: str) -> list[str]:
    return [text_of(child) for child in parent if child.tag in tags]


def one_text(parent: Element, tag: str, owner: str) -> str:
    found = texts(parent, tag)
    if len(found) != 1:
        raise InvalidNetworkError(f"{owner} has {len(found)} <{tag}> elements, and needs one.")
    return found[0]


def add(parent: Element, tag: str, text: str | None = None, **attributes: str) -> Element:
    child = ElementTree.SubElement(parent, tag, attributes)
    child.text = text
    return child


def serialise(root: Element) -> bytes:
    ElementTree.indent(root)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode").encode() + b"\n"
