"""An evaluation as one self-contained HTML page."""

from pathlib import Path
from typing import Any

import jinja2

from differentia.batch._metrics import metric_table


def render(summary: dict[str, Any], source: str) -> bytes:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    template = environment.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    revisions = [summary, summary["against"]] if "against" in summary else [summary]
    return template.render(summary=summary, source=source, table=metric_table(summary), revisions=revisions).encode()
