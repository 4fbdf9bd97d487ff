"""Self-contained HTML pages, in which all text stays text."""

from pathlib import Path

from differentia.errors import InvalidArgumentError
from differentia.reports import _numbers
from differentia_store.text.files import errors_about, write_bytes


def check_page_path(path: Path | None) -> None:
    """Refuse a path that a page cannot be written to. Call this before any long work."""
    if path and (path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir()):
        raise InvalidArgumentError(f"{path}: The page must be an .html file in a folder that exists.")


def write_page(path: Path, template: str, **values: object) -> None:
    """Fill one of the templates in pages/, which can also use the functions of `_numbers`."""
    import jinja2

    loader = jinja2.PackageLoader("differentia.reports", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    with errors_about(path, InvalidArgumentError):
        page = environment.get_template(f"{template}.html").render(vars(_numbers) | values)
        write_bytes(path, page.encode())
