"""Scoring a network on cases whose diagnoses are known."""

from differentia.evaluation._blame import to_blame
from differentia.evaluation._folds import held_out_scores
from differentia.evaluation._losses import Losses, loss_table
from differentia.evaluation._metrics import metric_table, summarise
from differentia.evaluation._playing import Player
from differentia.evaluation._scores import FAILED, Score, Scorer, Skipped
from differentia.evaluation._shifts import Shifts
from differentia.evaluation._subjects import Local, Served, Subject
from differentia.evaluation._temperature import best_temperature
from differentia.evaluation._touched import touched_by
from differentia.evaluation._trial import Trial, Tried
