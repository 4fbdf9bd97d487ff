"""Reading the JSON of a resource before it is checked: its lists, and its references to other resources."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeGuard
from urllib.parse import parse_qs

from differentia.errors import InvalidArgumentError

_URL = re.compile(r"(?:(?P<server>.*)/)?(?P<kind>[A-Z][A-Za-z]+)/(?P<name>[^/]+)(?:/_history/[^/]+)?")
_LONGEST_URL = 2000  # which bounds the pattern's work


class Referent(NamedTuple):
    """What a reference points to. A part that it does not tell is empty."""

    server: str
    kind: str
    name: str


def is_resource(document: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(document, Mapping) and isinstance(document.get("resourceType"), str)


def stands_alone(resource: Mapping[str, Any]) -> bool:
    """Say whether the resource needs no others. A Bundle does not, unless it only lists what an export has deleted."""
    if resource["resourceType"] != "Bundle":
        return False
    entries = objects_in(resource, "entry")
    return not (entries and all(map(deleted_by, entries)))


def objects_in(holder: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    """Return the list of objects under the key, which may be missing."""
    members = holder.get(key) or []
    if not (isinstance(members, list | tuple) and all(isinstance(member, Mapping) for member in members)):
        raise InvalidArgumentError(f"This is not valid FHIR R4: `{key}` must be a list of objects.")
    return list(members)


def deleted_by(entry: Mapping[str, Any]) -> tuple[str, str] | None:
    """Return the kind and id of the resource that a Bundle's entry deletes, if it does."""
    request = entry.get("request")
    if not (isinstance(request, Mapping) and request.get("method") == "DELETE"):
        return None
    target = target_of(request.get("url"))
    return target.kind, target.name


def target_of(url: object) -> Referent:
    """Read "https://host/fhir/Patient/7", "Patient?identifier=system|7" or "urn:uuid:7"."""
    text = str(url or "")[:_LONGEST_URL]
    path, _, query = text.partition("?")
    if parts := _URL.fullmatch(path):
        server = (parts["server"] or "").rpartition("://")[2]
        return Referent(server, parts["kind"], parts["name"])
    for identifier in parse_qs(query.replace("+", "%2B")).get("identifier", ()):
        return Referent("", path.rpartition("/")[2], identifier if "|" in identifier else f"|{identifier}")
    return Referent("", "", text.removeprefix("urn:uuid:"))


def reference_to(kind: str, resource_id: str, full_url: object) -> str:
    """Return what a person can find a resource by: its kind and id, or else its URL in the Bundle, or its kind."""
    reference = f"{kind}/{resource_id}" if resource_id else str(full_url or kind)
    return reference[:_LONGEST_URL]


def referent_of(reference: Mapping[str, Any]) -> Referent:
    """Read a Reference, which has a URL or else an identifier, and may state the kind that it points to."""
    target = target_of(reference.get("reference"))
    stated_kind = str(reference.get("type") or "").rpartition("/")[2]
    name = target.name or _identifier_text(reference.get("identifier"))
    return Referent(target.server, target.kind or stated_kind, name)


def identifiers_of(resource: Mapping[str, Any]) -> list[str]:
    """Return the names that its identifiers give a resource. A search with no system finds those of any system."""
    identifiers = resource.get("identifier")
    names = []
    for identifier in identifiers if isinstance(identifiers, list | tuple) else [identifiers]:
        if isinstance(identifier, Mapping) and (name := _identifier_text(identifier)):
            names += [name, f"|{identifier['value']}"]
    return list(dict.fromkeys(names))


def _identifier_text(identifier: object) -> str:
    """Return an Identifier as "system|value", or nothing if it has no value."""
    if isinstance(identifier, Mapping) and identifier.get("value"):
        return f"{identifier.get('system') or ''}|{identifier['value']}"
    return ""
