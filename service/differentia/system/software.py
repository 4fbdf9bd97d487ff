"""This program's own version."""

from functools import cache


@cache
def software_version() -> str:
    from importlib.metadata import version  # slow to load

    return version("differentia")
