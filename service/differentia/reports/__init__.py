"""Answers as people read them: rounded numbers and HTML pages."""

from differentia.reports._numbers import (
    bar_lengths,
    best_chance,
    causes_text,
    factor_text,
    genes_text,
    is_unexplained,
    percent,
)
from differentia.reports._pages import check_page_path, write_page
