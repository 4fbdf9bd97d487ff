"""A decision in sentences, and as a chart."""

from collections.abc import Iterator
from typing import NamedTuple

from differentia.messages.decisions import Choice, Decision, Driver, PlanStep
from differentia.reports._numbers import loss_text, percent

_MOST_CURVES = 8  # that colours can tell apart
_MARGIN = 1.4  # how far a chart goes beyond what it must show


class Chart(NamedTuple):
    """Losses against the driver's probability, from 0 to `right`."""

    curves: list[Choice]
    right: float
    bottom: float
    top: float


def advice_text(decision: Decision) -> str:
    if decision.test:
        return f"Test first: {decision.plan.name}. With no test, the best action is {decision.actions[0].name}."
    reason = " No test is worth its harm." if decision.tests and decision.exhaustive else ""
    return f"Best action: {decision.plan.name}.{reason}"


def plan_lines(step: PlanStep, depth: int = 0) -> Iterator[tuple[int, str]]:
    """Yield each step in order, with how many tests come before it."""
    if step.probability is None:
        yield depth, step.name
    else:
        yield depth, f"if {step.label} ({percent(step.probability)}): {step.name}"
    for following in step.next:
        yield from plan_lines(following, depth + 1)


def firmness_texts(decision: Decision) -> list[str]:
    names = {choice.id: choice.name for choice in (*decision.actions, *decision.tests)}
    texts = []
    if decision.driver:
        texts.append(_thresholds_text(decision.driver, names))
    if tipping := decision.tipping_point:
        change = f"{tipping.description} went from {loss_text(tipping.value)} to {loss_text(tipping.changed_to)}"
        texts.append(f"The best choice would become {names[tipping.then_best]} if {change}.")
    return texts


def _thresholds_text(driver: Driver, names: dict[str, str]) -> str:
    standing = f"{driver.name} is at {percent(driver.probability)}."
    if not driver.thresholds:
        return f"{standing} The best choice is the same at any probability."
    lowest = driver.thresholds[0]
    ranges = [f"{names[lowest.below]} below {percent(lowest.probability)}"]
    for threshold in driver.thresholds:
        ranges.append(f"{names[threshold.above]} from {percent(threshold.probability)}")
    return f"{standing} The best choice is {'; '.join(ranges)}."


def chart_of(decision: Decision) -> Chart | None:
    """Frame the part where the advice changes, and list first the choices that are somewhere the best."""
    driver = decision.driver
    if driver is None:
        return None
    somewhere_best = {decision.plan.id}
    for threshold in driver.thresholds:
        somewhere_best.update((threshold.below, threshold.above))
    choices = sorted((*decision.actions, *decision.tests), key=lambda choice: choice.id not in somewhere_best)

    right = 1.0
    if driver.thresholds:
        right = min(_MARGIN * max(driver.thresholds[-1].probability, driver.probability), 1.0)
    least_losses = []
    for place, probability in enumerate(driver.curve):
        least_losses.append(min(choice.curve[place] for choice in choices))
        if probability >= right:
            break
    bottom = min(0.0, *least_losses)
    height = _MARGIN * (max(least_losses) - bottom)
    return Chart(choices[:_MOST_CURVES], right, bottom, bottom + (height or 1.0))
