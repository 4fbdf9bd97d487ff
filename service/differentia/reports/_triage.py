"""Triage in words."""

from differentia.messages.answers import Triage
from differentia.reports._numbers import chance_text

FROM_PRIORS = "That level comes from the priors alone, and not from these findings."
_URGENT_DISEASES_SHOWN = 4  # so that the triage stays about a line long


def level_text(triage: Triage) -> str:
    return f"urgency {triage.urgency} ({triage.name})" if triage.name else f"urgency {triage.urgency}"


def triage_text(triage: Triage) -> str:
    """Return a phrase such as "urgency 2, for Chest pain (red flag), Pneumonia 12.0%"."""
    reasons = [f"{finding.name} (red flag)" for finding in triage.findings]
    for disease in triage.diseases[:_URGENT_DISEASES_SHOWN]:
        reasons.append(f"{disease.name} {chance_text(disease)}")
    return f"{level_text(triage)}, for {', '.join(reasons)}"
