"""Answers, the same in process and from a server."""

from enum import StrEnum
from typing import Any, TypeAlias

import msgspec

from differentia_store.text.notebooks import as_html

# A newer server may have more.
FINISH_REASONS = ("CONFIDENT", "LITTLE_GAIN", "NO_QUESTIONS", "MAX_QUESTIONS", "EMERGENCY", "POOR_FIT")

# A number, a state, a range as text, or several states of which it is one.
NoteValue: TypeAlias = float | str | tuple[str, ...]

EMERGENCY_LEVEL = 1  # the most urgent level of triage


class Quality(StrEnum):
    """How far an answer can be trusted."""

    EXACT = "QUALITY_EXACT"
    ESTIMATED = "QUALITY_ESTIMATED"
    UNRELIABLE = "QUALITY_UNRELIABLE"


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    def to_dict(self) -> dict[str, Any]:
        """Return plain values, as the command prints them in JSON. Fields that are unset are left out."""
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain

    def _repr_html_(self) -> str:
        return as_html(self.to_dict())


class SamplingReport(Answer, frozen=True):
    """An estimate's diagnostics. One that drew no samples gives the number that would have been as accurate."""

    sample_count: int
    effective_sample_size: float
    seed: int


class InferenceReport(Answer, frozen=True):
    """How an answer was computed. `log_evidence` is the natural log of the probability of the findings."""

    quality: Quality
    algorithm: str
    log_evidence: float | None = None
    sampling: SamplingReport | None = None


class UsedFinding(Answer, frozen=True):
    """A finding that came from a record. Its `value` can be given again as an observation, in the network's unit.

    `recorded` is the value in the record's own words, and `state` the one that a number fell in.
    `resource` is like "Observation/17".
    """

    id: str
    name: str
    value: NoteValue
    state: str = ""
    recorded: str = ""
    date: str = ""
    resource: str = ""
    code: str = ""


class CodeCount(Answer, frozen=True):
    """How many of a record's results have a code, and what the record calls it."""

    code: str
    count: int
    display: str = ""


class RecordUse(Answer, frozen=True):
    """How many of a record's findings were `used`, leaving sex and age aside, and its commonest `unknown_codes`.

    `until` is the time that the answer is about, if one was given or the network has a `valid_for`.
    """

    used: int
    unused: int
    unknown_codes: tuple[CodeCount, ...] = ()
    until: str = ""


class Posterior(Answer, frozen=True, gc=False):
    """One disease's probability after the findings, and before.

    Only estimates have a standard error, and only networks with a temperature a calibrated probability.
    A fitted network gives a 95% range from `low` to `high`, which is about the calibrated probability if there is one.
    One that is `observed` was itself given, as present or absent, and so is no discovery.
    """

    id: str
    name: str
    probability: float
    prior: float
    standard_error: float | None = None
    calibrated_probability: float | None = None
    urgency: int | None = None
    codes: tuple[str, ...] = ()
    genes: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    inheritance: tuple[str, ...] = ()
    observed: bool = False


class Concern(Answer, frozen=True):
    """An urgent disease with its probability, or a red flag that is present."""

    id: str
    name: str
    urgency: int
    probability: float | None = None
    observed: bool = False


class Triage(Answer, frozen=True):
    """`probabilities` gives, for each level, that of a disease at least so urgent. 1 is the most urgent.

    `urgency` is the first level that reaches the risk or has a red flag, or None if none does. It has a `name` and
    `advice` if the network gives them. `from_priors` says that the findings did little to bring it about, and that
    none is a red flag.
    """

    urgency: int | None
    probabilities: dict[int, float]
    diseases: tuple[Concern, ...]
    findings: tuple[Concern, ...]
    name: str = ""
    advice: str = ""
    from_priors: bool = False


class Diagnosis(Answer, frozen=True):
    """Diseases, most probable first. `revision` is like "flu@3", or empty for a network that is not stored.

    An answer from a record has its `evidence`, and says how much of the `record` that was.
    """

    revision: str
    diseases: tuple[Posterior, ...]
    report: InferenceReport
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    triage: Triage | None = None
    evidence: tuple[UsedFinding, ...] = ()
    record: RecordUse | None = None
    network_digest: str = ""
    software_version: str = ""


class JointProbability(Answer, frozen=True):
    """One combination of states, as {variable: state}."""

    states: dict[str, str]
    probability: float
    standard_error: float | None = None


class DiseaseSet(Answer, frozen=True):
    """The likeliest set of diseases, and the probability of having exactly those. Unless `proved`, the best found."""

    diseases: tuple[str, ...]
    probability: float
    proved: bool


class Measurement(Answer, frozen=True):
    """What to expect of a continuous finding, in its own unit."""

    mean: float
    standard_deviation: float


class QueryResult(Answer, frozen=True, kw_only=True):
    """`marginals`, and `standard_errors` if they were sampled, are {variable: {state: number}}."""

    revision: str
    marginals: dict[str, dict[str, float]]
    standard_errors: dict[str, dict[str, float]] | None = None
    joint: tuple[JointProbability, ...] | None = None
    most_probable_explanation: DiseaseSet | None = None
    measurements: dict[str, Measurement] | None = None
    report: InferenceReport
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    evidence: tuple[UsedFinding, ...] = ()
    record: RecordUse | None = None
    network_digest: str = ""
    software_version: str = ""


class Match(Answer, frozen=True):
    """A "finding" or a "disease". `matched` is the id, name or synonym that fitted, and `score` is at most 1.

    If the typed words say more than a name, as "no cough" does, a finding has the `status` and `value` of a `Mention`.
    """

    id: str
    name: str
    kind: str
    matched: str
    score: float
    codes: tuple[str, ...] = ()
    status: str = ""
    value: NoteValue | None = None


class SearchResult(Answer, frozen=True):
    """The best match comes first."""

    revision: str
    matches: tuple[Match, ...]


class Mention(Answer, frozen=True):
    """A finding in a note, at characters `start` to `end`. `cue` has the words or the heading behind its status.

    It is "present" or "absent", and then may have a `value`. Or else it is left out of the case, as "uncertain",
    "past", "hypothetical" or someone else's ("relative").
    """

    id: str
    name: str
    status: str
    start: int
    end: int
    text: str
    cue: str = ""
    value: NoteValue | None = None


class Note(Answer, frozen=True):
    """A case read from free text: the ids that are `present` and `absent`, and the values of `findings` by id.

    `mentions` are in the text's order.
    """

    revision: str
    present: tuple[str, ...]
    absent: tuple[str, ...]
    mentions: tuple[Mention, ...]
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    findings: dict[str, NoteValue] = {}


class Influence(Answer, frozen=True):
    """The disease's natural log odds with this finding, less those without it.

    If that is infinite, which JSON shows as null, `decisive` is "for" or "against".
    """

    id: str
    name: str
    state: str
    log_odds_change: float
    standard_error: float | None = None
    decisive: str | None = None
    codes: tuple[str, ...] = ()
    source: str | None = None


class TypicalFinding(Answer, frozen=True):
    """The chance of this state given the disease alone, and its `prior` given nothing."""

    id: str
    name: str
    state: str
    probability: float
    prior: float
    codes: tuple[str, ...] = ()


class Cause(Answer, frozen=True):
    """A disease, or another parent's state, and the probability that it triggered the finding."""

    id: str
    name: str
    probability: float


class Attribution(Answer, frozen=True):
    """What triggered a present noisy-OR finding. Several things can have, so the numbers can sum to more than 1."""

    id: str
    name: str
    causes: tuple[Cause, ...]
    leak: float


class Sensitivity(Answer, frozen=True):
    """One of the network's probabilities, and the disease's raw probability if its odds were halved or doubled."""

    kind: str  # prior, link, leak or cell
    variable: str
    description: str
    value: float
    if_halved: float
    if_doubled: float


class Explanation(Answer, frozen=True):
    """`findings` go from most for to most against, and `attributions` from least explained to most."""

    revision: str
    disease: Posterior
    findings: tuple[Influence, ...]
    typical_findings: tuple[TypicalFinding, ...]
    attributions: tuple[Attribution, ...]
    report: InferenceReport
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    sensitivities: tuple[Sensitivity, ...] = ()
    evidence: tuple[UsedFinding, ...] = ()
    record: RecordUse | None = None
    network_digest: str = ""
    software_version: str = ""


class PossibleAnswer(Answer, frozen=True):
    """One answer's chance, and the leading diseases' probabilities after it, by id."""

    state: str
    probability: float
    diseases: dict[str, float]
    label: str = ""  # how the state is shown to a patient, if the network says


class Tick(Answer, frozen=True):
    """One of the yes/no findings that are asked together."""

    id: str
    name: str
    question: str  # its wording, or else its name


class Suggestion(Answer, frozen=True):
    """`information_gain` is in bits. `probability` is that of being present, where the states' names tell.

    A finding of a `group` is asked as one question with all its `ticks`, of which it is one.
    """

    id: str
    name: str
    information_gain: float
    cost: float
    answers: tuple[PossibleAnswer, ...]
    probability: float | None = None
    question: str = ""  # its wording, or else its name
    follow_up_gain: float | None = None  # expected of the best follow-up, if that raises its rank
    codes: tuple[str, ...] = ()
    group: str = ""
    ticks: tuple[Tick, ...] = ()


class SuggestionResult(Answer, frozen=True):
    """Required questions come first, and then the best gain for its cost.

    Unless `exhaustive`, only a shortlist of findings was scored in full.
    """

    revision: str
    suggestions: tuple[Suggestion, ...]
    diseases: tuple[Posterior, ...]
    exhaustive: bool
    report: InferenceReport
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    triage: Triage | None = None
    finished: bool | None = None  # None only from an older server
    finish_reason: str | None = None
    evidence: tuple[UsedFinding, ...] = ()
    record: RecordUse | None = None
    network_digest: str = ""
    software_version: str = ""


class Share(Answer, frozen=True):
    """The fraction of a population that has a disease, with its 95% interval."""

    id: str
    name: str
    fraction: float
    low: float
    high: float


class Group(Answer, frozen=True):
    """The cases that have one value in the column that they were split by."""

    group: str
    cases: int
    diseases: tuple[Share, ...]


class Prevalence(Answer, frozen=True):
    """Every disease, the commonest first. `stored` is the new revision, if the result was stored as one.

    `intervals` is a sentence that says which errors the intervals allow for.
    """

    revision: str
    cases: int
    diseases: tuple[Share, ...]
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    groups: tuple[Group, ...] = ()
    stored: str | None = None
    intervals: str = ""
