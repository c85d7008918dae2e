"""The two tasks, and what each is to be judged on."""

from collections.abc import Sequence
from typing import Any

from kinrec.data import splits
from kinrec.data.dataset import Dataset
from kinrec.data.ids import listed
from kinrec.errors import KinrecError, unknown
from kinrec.evaluation.next_item import NextItem
from kinrec.evaluation.top_n import TopN
from kinrec.recommender.recommender import check_k

_JUDGES: dict[str, type[TopN | NextItem]] = {"top-n": TopN, "next-item": NextItem}


def judge_of(task: str) -> type[TopN | NextItem]:
    if task not in _JUDGES:
        raise unknown("task", task, _JUDGES)
    return _JUDGES[task]


def cut(data: Dataset, method: str | None, task: str, seed: int) -> list[splits.Split]:
    """Hold events out for `task`: by `method`, or else by time where there are times."""
    by_task = splits.split_sessions if judge_of(task) is NextItem else splits.split
    return by_task(data, method or splits.default_method(data), seed)


def cut_offs(k: Any, metric: str | None, task: str) -> tuple[Sequence[int], str]:
    """Return the sorted cut-offs, and the metric that decides: by default NDCG at the first one given."""
    given = [*listed(k)]
    if not given:
        raise KinrecError("Give at least one k.")
    metric = f"ndcg@{given[0]}" if metric is None else str(metric).lower()
    if (own := metric.partition("@")[2]).isdecimal():
        given.append(int(own))
    for cut_off in given:
        check_k(cut_off)
    ks = sorted({int(cut_off) for cut_off in given})
    if metric not in (names := judge_of(task).metrics(ks)):
        raise unknown("metric", metric, names)
    return ks, metric
