"""Answering the single requests that wait at one moment together.

Scoring one user reads all of a model's item vectors, and so does scoring twenty.
"""

import asyncio
from typing import Any, NamedTuple

from kinrec.errors import KinrecError
from kinrec.recommender.people import Person
from kinrec.recommender.recommender import Recommender
from kinrec.recommender.results import Answer


class _Waiting(NamedTuple):
    person: Person
    answer: asyncio.Future[Answer]


class Gatherer:
    """Nobody waits for company: a batch is whoever arrived while the last one was being answered.

    It is answered on the event loop, since handing the interpreter to a thread and back costs more.
    """

    def __init__(self) -> None:
        self._batches: dict[tuple[Recommender, str], list[_Waiting]] = {}

    def answer(self, model: Recommender, person: Person, options: dict[str, Any]) -> asyncio.Future[Answer]:
        """`options` are the keywords of `Recommender.answer`. People share a batch where they are equal."""
        loop, key = asyncio.get_running_loop(), (model, repr(options))
        if key not in self._batches:
            self._batches[key] = []
            loop.call_soon(lambda: _answer_all(model, self._batches.pop(key), options))
        waiting = _Waiting(person, loop.create_future())
        self._batches[key].append(waiting)
        return waiting.answer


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
