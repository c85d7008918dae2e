"""How a data set and a model look in a notebook."""

from collections.abc import Iterable
from html import escape
from typing import Any

from kinrec.data.dataset import Dataset
from kinrec.data.splits import in_own_ids
from kinrec.data.summary import describe

_ROWS = 5


def dataset_html(data: Dataset) -> str:
    first = in_own_ids(data, data.events.head(_ROWS))
    return _card("kinrec data set", describe(data), _table(first.columns, first.iter_rows()))


def model_html(name: str, settings: dict[str, Any], data: Dataset) -> str:
    table = _table(["setting", "value"], settings.items()) if settings else ""
    return _card(f"kinrec {name} model", describe(data), table)


def _card(title: str, lines: list[str], table: str) -> str:
    facts = "".join(f"<li>{escape(line)}</li>" for line in lines)
    # These classes keep a notebook from reading dollar signs in the user's text as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(title)}</b><ul>{facts}</ul>{table}</div>'


def _table(names: list[str], rows: Iterable[Iterable[object]]) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        texts = ("" if cell is None else escape(str(cell)) for cell in cells)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', names)}</thead><tbody>{body}</tbody></table>"
