"""What every command has in common: groups of options, notes on standard error, and exit status 2."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Any, get_args

import typer

from kinrec.cli.options import Group
from kinrec.errors import KinrecError
from kinrec.files import check_writable
from kinrec.progress import log


def command(function: Callable[..., None]) -> Callable[..., None]:
    """Make a Typer command of `function`, spreading each `Group` argument into its options."""
    declared = signature(function).parameters
    groups = {
        name: mark
        for name, parameter in declared.items()
        for mark in get_args(parameter.annotation)
        if isinstance(mark, Group)
    }

    @wraps(function)
    def run(**arguments: Any) -> None:
        with _speaking():
            for name, group in groups.items():
                values = [(option, arguments.pop(option.name)) for option in group.parameters]
                if (output := arguments.get("output")) and not output.is_dir():
                    check_writable(output, [value for _, value in values if isinstance(value, Path)])
                arguments[name] = group.keywords({o.name: value for o, value in values if value != o.default})
            function(**arguments)

    parameters = [parameter for name, parameter in declared.items() if name not in groups]
    parameters += [option for group in groups.values() for option in group.parameters]
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def say(text: str, *, aside: bool = False) -> None:
    """Print a line of results, or with `aside` a note. Users' text in it cannot steer the terminal."""
    from kinrec.data.output import printable

    print(printable(text), file=sys.stderr if aside else sys.stdout, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), aside=True)


@contextmanager
def _speaking() -> Iterator[None]:
    notes, level = _Notes(), log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, which Typer takes quietly
    except (KinrecError, OSError) as error:
        say(f"Error: {error}", aside=True)
        raise typer.Exit(2) from None
    finally:
        log.removeHandler(notes)
        log.setLevel(level)
