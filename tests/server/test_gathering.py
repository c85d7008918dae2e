import asyncio

import polars as pl

import kinrec
from kinrec.recommender.people import Person
from kinrec.server.gathering import Gatherer


def together(model, questions):
    async def ask():
        gatherer = Gatherer()
        return await asyncio.gather(
            *(gatherer.answer(model, *asked) for asked in questions), return_exceptions=True
        )

    return asyncio.run(ask())


def test_equal_options_share_a_batch_and_each_gets_their_own_list(shop_model, monkeypatch):
    questions = [(Person(f"shopper-000{number}"), {"k": 3 + number % 2}) for number in range(1, 8)]
    alone = [shop_model.answer([person], **options)[0] for person, options in questions]
    sizes, answer = [], kinrec.Recommender.answer

    def counting(model, people, **options):
        sizes.append(len(people))
        return answer(model, people, **options)

    monkeypatch.setattr(kinrec.Recommender, "answer", counting)
    assert together(shop_model, questions) == alone
    assert sizes == [4, 3]


def test_one_persons_mistake_fails_nobody_else():
    events = pl.DataFrame({"user": ["a", "b"], "item": ["1", "1"], "domain": ["toys", "books"]})
    model = kinrec.fit(kinrec.read(events, item_ids="per-domain"), "popular")
    mistake, answer = together(model, [(Person("b", ["1"]), {}), (Person("a"), {})])
    assert "DOMAIN:ID" in str(mistake)
    assert [row["domain"] for row in answer.items] == ["books"]
