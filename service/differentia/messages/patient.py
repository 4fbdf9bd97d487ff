"""Asking about one patient, whose case may name the network that it was saved for."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from differentia.errors import InvalidArgumentError, NotFoundError
from differentia.messages.cases import Case, with_notices
from differentia.messages.notices import Notice
from differentia.messages.requests import Ask, Findings, Question, Reply

# Takes a network as the caller would give it, with "" for the only one.
OpenNetwork = Callable[[Any], Ask]


class OnePatient(NamedTuple):
    case: Case  # its findings have the caller's `skip_unknown` and `error_rate`

    @property
    def findings(self) -> Findings:
        """The findings to ask with, which have the saved `error_rate` if the caller gave none."""
        return self.case.findings_under(self.case.findings)

    def asking(self, open_network: OpenNetwork, network: object) -> Ask:
        """Return what asks the caller's `network`, or else the case's, and adds the case's notices to the answers."""
        if self.case.has_saved_settings or self.case.notices:
            return _AskWithNotices(self.case, open_network, network)
        return open_network(network)


class _AskWithNotices:
    def __init__(self, case: Case, open_network: OpenNetwork, network: object) -> None:
        self._case = case
        self._open_network = open_network
        self._uses_saved_network = bool(case.saved_network) and network in (None, "")
        self._network = case.saved_network if self._uses_saved_network else network
        self._ask: Ask | None = None

    def __call__(self, question: Question[Reply], /) -> Reply:
        try:
            reply: Any = self._answer(question)
        except NotFoundError:
            if not self._uses_saved_network:
                raise
            # The case may come from another store. The default network answers, and a notice says so.
            self._uses_saved_network = False
            self._network = ""
            self._ask = None
            reply = self._answer(question)
        if hasattr(reply, "warnings"):  # a search has none
            reply = with_notices(reply, self._notices(reply.revision))
        return reply  # type: ignore[no-any-return]

    def _answer(self, question: Question[Reply]) -> Reply:
        if self._ask is None:
            self._ask = self._open_network(self._network)
        return self._ask(question)

    def _notices(self, revision: str) -> list[Notice]:
        notices = list(self._case.notices_under(self._case.findings, revision))
        if self._uses_saved_network:
            text = f"The case was saved for the network {self._case.saved_network}, which is used."
            notices.append(Notice("SAVED_SETTING", text))
        return notices


def only_patient(cases: Sequence[Case]) -> OnePatient:
    """Return the one patient, or raise the first error that reading the cases met."""
    for case in cases:
        if case.error:
            raise InvalidArgumentError(case.error.message)
    if len(cases) != 1:
        raise InvalidArgumentError(f"This takes one patient, and was given {len(cases)}.")
    return OnePatient(cases[0])
