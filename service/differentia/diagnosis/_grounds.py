"""What an answer rests on, so that it can be checked and reproduced."""

from typing import Any

from differentia.diagnosis._prepared import Prepared
from differentia.system.software import software_version
from differentia.vocabulary import Evidence


def grounds_fields(prepared: Prepared, evidence: Evidence) -> dict[str, Any]:
    """Return the fields that every answer about one patient has."""
    return {
        "evidence": evidence.from_record,
        "record": evidence.record_use,
        "network_digest": prepared.network.digest,
        "software_version": software_version(),
    }
