"""Questions put to a network, as plain functions."""

from differentia.diagnosis._arrays import Arrays, normalised
from differentia.diagnosis._calibration import tempered, unexplained_notice
from differentia.diagnosis._cohort import Cohort
from differentia.diagnosis._differential import TIE, diagnose, posteriors_of
from differentia.diagnosis._each_case import Diagnoser, case_request, diagnose_case
from differentia.diagnosis._effects import doubts_about
from differentia.diagnosis._entries import TextbookEntry, disease_entry, finding_entry
from differentia.diagnosis._explanation import explain
from differentia.diagnosis._measurements import log_densities, log_densities_of_many
from differentia.diagnosis._prepared import Prepared
from differentia.diagnosis._priors import with_priors
from differentia.diagnosis._query import query
from differentia.diagnosis._simulation import Mentions, draw_cases
from differentia.diagnosis._suggestion import suggest
from differentia.diagnosis._triage import triage_of
