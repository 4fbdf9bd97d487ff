"""What programs can rely on, a line for each fact. `python -m tests.surface` prints it, to record a release."""

import inspect
from enum import Enum
from importlib import import_module

import typer

from differentia.cli._app import app
from differentia.server.http._operations import OPERATIONS

PUBLIC_MODULES = (
    "differentia",
    "differentia.client",
    "differentia.errors",
    "differentia.sklearn",
    "differentia.structure",
    "differentia_store.database",
    "differentia_store.formats",
    "differentia_store.network",
)


def commands(command=None, words="differentia"):
    """Yield each command's words, and the command."""
    command = command or typer.main.get_command(app)
    yield words, command
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{words} {word}")


def _command_facts():
    for words, command in commands():
        yield words
        positional = [each for each in command.params if each.param_type_name == "argument"]
        yield from (f"{words} argument {place}" for place in range(1, len(positional) + 1))
        for option in (each for each in command.params if each not in positional):
            yield from (f"{words} {flag}" for flag in option.opts + option.secondary_opts)
            if option.envvar:
                yield f"{words} ${option.envvar}"


def _http_facts():
    for each in OPERATIONS:
        yield (request := f"{'POST' if each.body else 'GET'} {each.path}")
        if each.body:
            keywords = getattr(each.body.type, "__struct_fields__", ())  # a body that is a whole file has none
            yield from (f"{request} {key}" for key in keywords)
            yield from (f"{request}?{key}" for key in each.body.in_query)


def _call_facts(name, callee):
    for place, parameter in enumerate(inspect.signature(callee).parameters.values()):
        if parameter.kind is parameter.VAR_KEYWORD:
            (keywords,) = getattr(parameter.annotation, "__args__", [None])
            yield from (f"{name}({keyword}=)" for keyword in getattr(keywords, "__annotations__", ()))
            continue
        shown = parameter.name if parameter.kind is parameter.KEYWORD_ONLY else f"{place}: {parameter.name}"
        is_literal = isinstance(parameter.default, str | int | float | tuple | None)
        yield f"{name}({shown}{f'={parameter.default!r}' if is_literal else ''})"


def _is_ours(member):
    return not str(getattr(getattr(member, "fget", member), "__module__", "")).startswith("sklearn")


def _python_facts(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from _call_facts(name, thing)
    elif inspect.isclass(thing) and issubclass(thing, Exception):
        yield f"{name}.reason = {thing.reason}"
        yield from (f"{name} extends {base.__name__}" for base in inspect.getmro(thing)[1:-2])
    elif inspect.isclass(thing) and issubclass(thing, Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in thing)
    elif inspect.isclass(thing):
        yield from _call_facts(name, thing)
        for member in (each for each in dir(thing) if not each.startswith("_") and _is_ours(getattr(thing, each))):
            yield from _python_facts(f"{name}.{member}", getattr(thing, member))


def facts():
    found = {*_command_facts(), *_http_facts()}
    for module in map(import_module, PUBLIC_MODULES):
        for name in module.__all__:
            found.update(_python_facts(f"{module.__name__}.{name}", getattr(module, name)))
    return found


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
