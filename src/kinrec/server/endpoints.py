"""The endpoints that ask the model. Each method's docstring is its description in OpenAPI."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl
from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

from kinrec.data.ids import as_text, listed
from kinrec.recommender.people import Person
from kinrec.recommender.recommender import Recommender
from kinrec.recommender.results import Answer
from kinrec.server import browsing, limits, questions
from kinrec.server.answers import Json
from kinrec.server.gathering import Gatherer
from kinrec.server.metrics import Metrics

_THREADS = 4
_FEW_LISTS = 50
_FEW_ROWS = 2_000


class Endpoints:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._gatherer = Gatherer()
        # Large batches take turns in a thread of their own, so that they never hold up a small request.
        self._small_jobs, self._large_jobs = CapacityLimiter(_THREADS), CapacityLimiter(1)

    async def recommend(self, model: Recommender, asked: questions.Recommend) -> Json:
        """List the best items for a user, or for a visitor's recent items."""
        [answer] = await self._answers(model, asked, asked.people)
        return Json({"items": answer.items, "skipped": answer.skipped})

    async def recommend_many(self, model: Recommender, asked: questions.RecommendMany) -> Json:
        """List the best items for one user, several users or a visitor. Each row names its user."""
        people = asked.people
        answers = await self._answers(model, asked, people)
        return await self._in_thread(lambda: _flat(model, people, answers))

    async def rank(self, model: Recommender, asked: questions.Rank) -> Json:
        """Put candidates in order, best first. Unavailable and unknown ones come last, with no score."""

        def work() -> dict[str, Any]:
            ranked = model.rank(asked.user, asked.items, recent=asked.recent, **asked.filters)
            return {"items": ranked.to_dicts(), "skipped": self._skipped(model, asked.recent)}

        return await self._in_thread(work)

    async def similar(self, model: Recommender, asked: questions.Similar) -> Json:
        """List the items most like an item."""
        return await self._in_thread(
            lambda: {"items": model.similar(asked.item, asked.k, **asked.filters).to_dicts()},
            self._jobs_for(len(listed(asked.item)), asked.k),
        )

    async def explain(self, model: Recommender, asked: questions.Explain) -> Json:
        """Say what led to an item: each reason is an exact share, an attention weight or a likeness."""

        def work() -> dict[str, Any]:
            reasons = model.explain(asked.user, asked.item, recent=asked.recent, k=asked.k)
            return {"reasons": reasons.to_dicts(), "skipped": self._skipped(model, asked.recent)}

        return await self._in_thread(work)

    async def history(self, model: Recommender, asked: questions.History) -> Json:
        """List a user's latest events, newest first, and whom they follow."""
        return await self._in_thread(lambda: browsing.past(model, asked.user, asked.k))

    async def item(self, model: Recommender, asked: questions.Item) -> Json:
        """Show an item's row in the catalogue."""
        return await self._in_thread(lambda: browsing.catalogue_row(model.data, asked.item))

    async def search(self, model: Recommender, asked: questions.Search) -> Json:
        """Find users by id, and items by id or title. Each comes with its number of likings."""
        return await self._in_thread(lambda: browsing.search(model.data, asked.q, asked.k))

    async def _answers(
        self, model: Recommender, asked: questions.Recommend, people: list[Person]
    ) -> list[Answer]:
        options: dict[str, Any] = {"k": asked.k, "per_domain": asked.per_domain, **asked.filters}
        lists_each = len(model.data.domains) if asked.per_domain else 1
        jobs = self._jobs_for(len(people) * lists_each, asked.k)
        if len(people) == 1 and jobs is self._small_jobs and not (asked.allow or asked.deny or asked.where):
            answers = [await self._gatherer.answer(model, people[0], options)]
        else:
            answers = await to_thread.run_sync(lambda: model.answer(people, **options), limiter=jobs)
        for source, lists in Counter(answer.source for answer in answers).items():
            self._metrics.lists.labels(source).inc(lists)
        self._metrics.skipped.inc(sum(len(answer.skipped) for answer in answers))
        return answers

    def _jobs_for(self, lists: int, k: int) -> CapacityLimiter:
        if lists * k > limits.ROWS:
            raise HTTPException(
                422, f"{lists:,} lists of {k:,} are over {limits.ROWS:,} rows. Lower k, or split the request."
            )
        return self._small_jobs if lists <= _FEW_LISTS and lists * k <= _FEW_ROWS else self._large_jobs

    async def _in_thread(self, work: Callable[[], object], jobs: CapacityLimiter | None = None) -> Json:
        return await to_thread.run_sync(lambda: Json(work()), limiter=jobs or self._small_jobs)

    def _skipped(self, model: Recommender, recent: Sequence[object] | None) -> list[object]:
        found = model.data.items.find(recent or [])
        skipped = [name for name, index in zip(recent or [], found, strict=True) if index < 0]
        self._metrics.skipped.inc(len(skipped))
        return skipped


def _flat(model: Recommender, people: list[Person], answers: list[Answer]) -> dict[str, Any]:
    names = [None if person.user is None else as_text(person.user) for person in people]
    users = model.data.users.labelled(pl.Series(names, dtype=pl.String))
    return {
        "items": [
            {"user": user} | row for user, found in zip(users, answers, strict=True) for row in found.items
        ],
        "skipped": [item for found in answers for item in found.skipped],
    }
