"""The answer to "test, treat or wait". A choice is an action or a test, and no two have the same id."""

from differentia.messages.answers import Answer, InferenceReport, Posterior, RecordUse, Triage, UsedFinding


class Choice(Answer, frozen=True):
    """An action's loss if nothing more is learnt; or a test's, if it is done first and the plan then goes on at best.

    If curves were asked for, `curve` has that loss at each of the driver's `curve` of probabilities.
    """

    id: str
    name: str
    expected_loss: float
    curve: tuple[float, ...] = ()


class PlanStep(Answer, frozen=True):
    """An action, which ends the plan; or a test, with a step to take `next` for each result that it can have.

    Such a step has that `result`, as the test's state and as its `label`, and the `probability` of it.
    """

    id: str
    name: str
    expected_loss: float  # from here on
    result: str = ""
    label: str = ""
    probability: float | None = None
    next: tuple["PlanStep", ...] = ()


class Threshold(Answer, frozen=True):
    """A probability of the driver, and the ids of the best choices just below and just above it."""

    probability: float
    below: str
    above: str


class Driver(Answer, frozen=True):
    """The disease that the advice turns on. Its `probability` is calibrated, if the network has a temperature."""

    id: str
    name: str
    probability: float
    thresholds: tuple[Threshold, ...]
    curve: tuple[float, ...] = ()


class TippingPoint(Answer, frozen=True):
    """The loss or harm that must change by the least share of its `value`, for `then_best` to be the best choice.

    `choice` is the id of its action or test, and `disease` is empty for a harm or the loss of everyone.
    """

    choice: str
    disease: str
    description: str
    value: float
    changed_to: float
    then_best: str


class Decision(Answer, frozen=True):
    """`action` is the best if nothing more is learnt, and `test` is the one to do first, if any beats that.

    `actions` and `tests` go from the least loss. Plans of up to `depth` tests were searched, and if `exhaustive`, no
    plan is longer. `diseases` are the likeliest of those that have a loss.
    """

    revision: str
    action: str
    test: str | None
    actions: tuple[Choice, ...]
    tests: tuple[Choice, ...]
    plan: PlanStep
    depth: int
    exhaustive: bool
    diseases: tuple[Posterior, ...]
    report: InferenceReport
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...] = ()
    triage: Triage | None = None
    driver: Driver | None = None
    tipping_point: TippingPoint | None = None
    evidence: tuple[UsedFinding, ...] = ()
    record: RecordUse | None = None
    network_digest: str = ""
    software_version: str = ""
