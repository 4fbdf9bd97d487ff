"""Answers as people read them: rounded numbers and HTML pages."""

from differentia.reports._decisions import advice_text, chart_of, firmness_texts, plan_lines
from differentia.reports._numbers import (
    bar_lengths,
    best_chance,
    causes_text,
    chance_text,
    factor_text,
    genes_text,
    is_unexplained,
    loss_text,
    percent,
    range_text,
)
from differentia.reports._pages import check_page_path, write_page
from differentia.reports._triage import FROM_PRIORS, level_text, triage_text
