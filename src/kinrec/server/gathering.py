"""Answering the single requests that wait at one moment together.

Scoring one user reads all of a model's item vectors, and so does scoring twenty.
"""

import asyncio
from typing import Any, NamedTuple

from kinrec.errors import KinrecError
from kinrec.recommender.people import Person
from kinrec.recommender.recommender import Recommender
from kinrec.recommender.results import Answer

_QUIET_TURNS = 4
_ENOUGH = 16


class _Waiting(NamedTuple):
    person: Person
    answer: asyncio.Future[Answer]


class Gatherer:
    """No timer runs: a batch is whoever arrived while the last one was being answered.

    It is answered on the event loop, since handing the interpreter to a thread and back costs more.
    """

    def __init__(self) -> None:
        self._batches: dict[tuple[Recommender, str], list[_Waiting]] = {}

    async def answer(self, model: Recommender, person: Person, options: dict[str, Any]) -> Answer:
        """`options` are the keywords of `Recommender.answer`. People share a batch where they are equal."""
        key = model, repr(options)
        waiting = _Waiting(person, asyncio.get_running_loop().create_future())
        batch = self._batches.setdefault(key, [])
        batch.append(waiting)
        if len(batch) == 1:
            try:
                await _stragglers(batch)
            finally:  # the others count on the first, even if it is cancelled
                _answer_all(model, self._batches.pop(key), options)
        return await waiting.answer


async def _stragglers(batch: list[_Waiting]) -> None:
    """Let in the requests already on their way, which take a few turns of the loop from socket to here."""
    quiet = 0
    while quiet < _QUIET_TURNS and len(batch) < _ENOUGH:
        size = len(batch)
        await asyncio.sleep(0)
        quiet = quiet + 1 if len(batch) == size else 0


def _answer_all(model: Recommender, batch: list[_Waiting], options: dict[str, Any]) -> None:
    batch = [waiting for waiting in batch if not waiting.answer.cancelled()]
    try:
        answers = model.answer([waiting.person for waiting in batch], **options)
    except Exception as error:
        for waiting in batch:
            if isinstance(error, KinrecError) and len(batch) > 1:
                _answer_all(model, [waiting], options)  # one person's mistake must not fail the others
            else:
                waiting.answer.set_exception(error)
    else:
        for waiting, answer in zip(batch, answers, strict=True):
            waiting.answer.set_result(answer)
