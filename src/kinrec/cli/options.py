"""Options that several commands share, each defined once. Nothing heavy is imported here."""

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Argument, Option

from kinrec.data.options import ReadOptions
from kinrec.errors import KinrecError

Events = Annotated[
    list[str], Argument(metavar="EVENTS...", help="Files of events, or DOMAIN=FILE; - is standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by `kinrec fit`.")]
Output = Annotated[Path | None, Option("-o", "--output", help="A .csv, .tsv, .parquet or .jsonl file.")]
ListLength = Annotated[int, Option("-k", min=1, help="The length of each list.")]
Recent = Annotated[
    list[str] | None, Option(metavar="ID", help="An item just touched, oldest first. Repeats.")
]
Valid = Annotated[
    list[str] | None, Option(metavar="FILE", help="Events to choose settings by, never trained on. Repeats.")
]
Target = Annotated[
    str | None, Option(metavar="TYPE", help="The event type to be judged on. All types are learnt from.")
]
Seed = Annotated[int, Option(help="The same seed and thread count give the same model.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Ray cluster; `local` starts one here.")
]
Device = Annotated[str, Option(help="Where to train: auto, cpu or cuda.")]


def domain_and_file(argument: str) -> tuple[str | None, str]:
    """Split DOMAIN=FILE. A path that exists is a path, even with = in it."""
    domain, _, file = argument.partition("=")
    if not domain or not file or "/" in domain or os.path.lexists(argument):
        return None, argument
    return domain, file


def sources(arguments: list[str] | None) -> list[str] | dict[str, list[Path]] | None:
    """Turn arguments that name events into what `read` takes."""
    named = [domain_and_file(argument) for argument in arguments or []]
    if not any(domain for domain, _ in named):
        return arguments or None
    by_domain: dict[str, list[Path]] = {}
    for domain, file in named:
        if domain is None:
            raise KinrecError(f"Other files name their domain and {file} does not. Write DOMAIN={file}.")
        by_domain.setdefault(domain, []).append(Path(file))
    return by_domain


@dataclass(frozen=True, eq=False)
class Group:
    """Options that reach a command as one argument: the keywords for a library call."""

    parameters: list[Parameter]
    keywords: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """Converts the options that the user gave."""


def _parameter(panel: str, name: str, kind: Any, help: str, default: Any = None) -> Parameter:
    flags = [f"--{name.replace('_', '-')}"] if default is False else []
    option = Option(*flags, help=help, rich_help_panel=panel, show_default=False)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


def _reading_parameters() -> list[Parameter]:
    kinds = get_type_hints(ReadOptions) | {"weights": str | None}
    return [
        _parameter("Reading", "friends", Path | None, "A table of user,friend rows."),
        _parameter("Reading", "catalog", Path | None, "A table of items, with titles and other columns."),
        *(
            _parameter("Reading", f.name, kinds[f.name], f.metadata["help"], f.default)
            for f in fields(ReadOptions)
        ),
    ]


def _filter_keywords(given: dict[str, Any]) -> dict[str, Any]:
    from kinrec.data.read import read_ids

    for name in ("allow", "deny"):
        if file := given.pop(f"{name}_file", None):
            given[name] = [*given.get(name, []), *read_ids(file, "item")]
    if "where" in given:
        pairs = _pairs(given["where"])
        given["where"] = {column: [value for name, value in pairs if name == column] for column, _ in pairs}
    if len(given.get("exclude", [])) == 1:
        given["exclude"] = given["exclude"][0]
    return given


def _pairs(entries: list[str]) -> list[tuple[str, str]]:
    if bad := [entry for entry in entries if "=" not in entry]:
        raise KinrecError(f"--where takes COLUMN=VALUE, not '{bad[0]}'.")
    return [(name.strip(), value.strip()) for name, _, value in (entry.partition("=") for entry in entries)]


_FILTER_PARAMETERS = [
    _parameter("Filters", "domain", str | None, "Only this domain's items."),
    _parameter("Filters", "allow", list[str] | None, "Only these items. Repeats."),
    _parameter("Filters", "allow_file", Path | None, "Only the items in this file, one a line."),
    _parameter("Filters", "deny", list[str] | None, "Never this item. Repeats."),
    _parameter("Filters", "deny_file", Path | None, "Never the items in this file, one a line."),
    _parameter("Filters", "where", list[str] | None, "COLUMN=VALUE in the catalogue. Repeats."),
    _parameter("Filters", "exclude", list[str] | None, "seen (the default), recent, none, or event types."),
]

Reading = Annotated[dict[str, Any], Group(_reading_parameters())]
Filtering = Annotated[dict[str, Any], Group(_FILTER_PARAMETERS, _filter_keywords)]
