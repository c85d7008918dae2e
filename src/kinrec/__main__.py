"""`python -m kinrec` is the `kinrec` command."""

from kinrec.cli.app import app

app(prog_name="kinrec")
