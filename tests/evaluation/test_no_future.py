"""Nothing from after a prediction may inform it."""

import polars as pl

import kinrec
from kinrec.data.shop import make_shop
from kinrec.data.splits import Split, split_sessions
from kinrec.evaluation.next_item import NextItem

SHOP = make_shop(40)


def test_top_n_does_not_see_friendships_made_later():
    early = SHOP.friends[::2].with_columns(time=pl.datetime(2023, 1, 1))
    late = SHOP.friends[1::2].with_columns(time=pl.datetime(2030, 1, 1))
    reports = [
        kinrec.evaluate(SHOP.events, "dgrec:epochs=1,dim=8", friends=friends, device="cpu")
        for friends in (early, pl.concat([early, late]))
    ]
    assert reports[0].results[0]["settings"]["hops"] == 1
    assert reports[0].per_user.equals(reports[1].per_user)


def test_without_times_held_out_sessions_keep_their_place_among_the_rows():
    data = kinrec.read(SHOP.events.drop("time"))
    [part] = split_sessions(data, "random")
    assert NextItem(part, [5], False).replay.events["session"].equals(data.events["session"])


def test_a_session_under_way_at_a_time_cut_does_not_train_past_it():
    events = {"user": list("aaaaaaaaba"), "item": list(range(10)), "time": list(range(10)), "session": 1}
    [part] = split_sessions(kinrec.read(events), "time")
    assert (part.train.items.labels.to_list(), part.test.items.labels.to_list()) == (list(range(8)), [8])
    assert "1 later events" in part.description


def test_session_ids_used_on_both_sides_are_reported(caplog):
    train, test = (kinrec.read({"user": "a", "item": items, "session": 1}) for items in ([1, 2], [3, 1]))
    NextItem(Split(train, test, None, ""), [5], False)
    assert "1 test sessions share" in caplog.text
