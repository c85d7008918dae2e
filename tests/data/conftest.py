import logging

import pytest

import kinrec


@pytest.fixture
def file(tmp_path):
    """Write text or bytes exactly as given, and return the path."""

    def write(content, name="events.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def rows():
    """Read a source, and return its events in the user's ids: all columns, or those asked for."""

    def read(source, *columns, **options):
        data = kinrec.read(source, **options)
        events = data.events.with_columns(
            user=data.users.labels.gather(data.events["user"]),
            item=data.items.labels.gather(data.events["item"]),
        )
        return events.select(columns or events.columns).rows()

    return read


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "kinrec")
    return caplog
