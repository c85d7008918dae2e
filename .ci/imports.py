"""Fail if the installed core imports, even inside a function, a library that did not come with it."""

import ast
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

# From an extra, or only on some platforms or versions of Python.
OPTIONAL = {"optuna", "ray", "pymetis", "backports", "compression"}

package, imported = Path(str(files("kinrec"))), set()
for source in set(package.rglob("*.py")) - set(package.glob("server/**/*.py")):
    for node in ast.walk(ast.parse(source.read_bytes())):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module)

libraries = {name.partition(".")[0] for name in imported} - OPTIONAL
if missing := sorted(name for name in libraries if not find_spec(name)):
    sys.exit(f"Imported by the core, but not among its dependencies: {', '.join(missing)}")
