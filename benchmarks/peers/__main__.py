"""kinrec beside implicit, PyG, Cornac and RecBole: quality, seconds to fit, and seconds for all lists.

Every system gets the same matrix of training pairs, in a process of its own, and one judge scores the lists.
The clock starts once a library is imported and holds the pairs in its own form. EASE runs up to 10,000 items.
"""

import json
import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kinrec
from benchmarks.common import parser, part
from benchmarks.peers.contest import Contest
from benchmarks.peers.page import chart, tables
from benchmarks.peers.ratios import RATIOS
from benchmarks.peers.systems import SYSTEMS
from benchmarks.peers.tuning import chosen, on_validation, tune

_HEADING = "# Results beside peers\n\n`benchmarks.peers` writes this page. See [the method](peers.md)."


def arguments() -> Namespace:
    names = [*SYSTEMS, *RATIOS]
    options = parser(__doc__)
    add = options.add_argument
    add("--recbole", metavar="PYTHON", help="the Python of RecBole's environment; without it, no RecBole")
    add(
        "--sets",
        nargs="+",
        default=["gowalla", "ml-100k"],
        help="ranking and start-up are timed on the first",
    )
    add("--only", nargs="+", default=names, choices=names, metavar="NAME", help=", ".join(names))
    add(
        "--budgets",
        type=float,
        nargs=2,
        default=[12, 50],
        metavar=("SMALL", "LARGE"),
        help="processor seconds for a LightGCN, by the size of the set",
    )
    add(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="keep results and models here, and reuse those not run again",
    )
    add(
        "--tune",
        type=int,
        nargs="?",
        const=40,
        metavar="TRIALS",
        help="only tune, going on from trials.jsonl",
    )
    add("-o", "--output", type=Path, metavar="FOLDER", help="write peers-tables.md and peers.svg here")
    return options.parse_args()


def measure(contest: Contest, data: str, names: list[str]) -> dict[str, Any]:
    """Run these systems and ratios, and return their results with any kept from before."""
    file = contest.folder / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    for name in names:
        if name in RATIOS:
            results[name] = RATIOS[name](contest.folder)
        else:
            settings, trials = chosen(data, name)
            results[name] = contest.run(name, settings) | {"settings": settings, "trials": trials}
        print(data, name, results[name], file=sys.stderr)
        file.write_text(json.dumps(results))
    return results


def main(given: Namespace, work: Path) -> None:
    results = {}
    for data in given.sets:
        train, test = (part(given.folder / data, name) for name in ("train", "test"))
        contest = Contest(kinrec.read(train), test, work / data, given.recbole, given.budgets)
        systems = [name for name in given.only if name in SYSTEMS and contest.admits(name)]
        if given.tune:
            validation = on_validation(contest)
            for name in (name for name in systems if SYSTEMS[name].grid):
                tune(validation, data, name, given.tune)
        else:
            ratios = [name for name in RATIOS if name in given.only and data == given.sets[0]]
            results[data] = measure(contest, data, systems + ratios)
    print(tables(results))
    if results and given.output:
        given.output.mkdir(parents=True, exist_ok=True)
        (given.output / "peers-tables.md").write_text(f"{_HEADING}\n\n{tables(results)}")
        chart(results, given.output / "peers.svg")


if __name__ == "__main__":
    given = arguments()
    with TemporaryDirectory() as scratch:
        main(given, given.keep or Path(scratch))
