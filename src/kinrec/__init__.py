"""kinrec turns a table of who-did-what into ranked recommendations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kinrec.errors import KinrecError as KinrecError

if TYPE_CHECKING:
    from kinrec.data.dataset import Dataset as Dataset

# Names load on first use, so that `kinrec --help` pays for neither Polars nor PyTorch.
_HOMES = {
    "Dataset": "data.dataset",
    "read": "data.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kinrec' has no attribute '{name}'")
    return getattr(import_module(f"kinrec.{_HOMES[name]}"), name)
