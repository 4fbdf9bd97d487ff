"""CDS Hooks, by which record systems ask: each network with codes is a service for the hook `patient-view`.

`_services.py` says what to prefetch, `_hooks.py` reads a call, and `_cards.py` words the answer.
"""

from differentia.server.http.cds._cards import Cards, cards_of
from differentia.server.http.cds._hooks import Hook, HookBody, PrefetchMissingError, case_of
from differentia.server.http.cds._services import Services, service_of
