"""Self-contained HTML pages, in which all text stays text."""

from pathlib import Path

import jinja2

from differentia.errors import InvalidArgumentError
from differentia_store.formats._files import errors_about, write_bytes


def check_page_path(path: Path | None) -> None:
    """Call this before any long work."""
    if path and (path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir()):
        raise InvalidArgumentError(f"{path}: The page must be an .html file in a folder that exists.")


def write_page(path: Path, template: str, **values: object) -> None:
    loader = jinja2.PackageLoader("differentia", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    with errors_about(path, InvalidArgumentError):
        write_bytes(path, environment.get_template(f"{template}.html").render(values).encode())
