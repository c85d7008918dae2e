import numpy as np
import polars as pl
import pytest

import kinrec
from kinrec.scoring.domain_factors import DomainFactorScorer
from kinrec.scoring.scorer import Query


def column(*values):
    return np.array(values, dtype=np.float32)[:, None]


@pytest.fixture
def scorer():
    events = pl.DataFrame({"user": list("aab"), "item": list("xyz"), "domain": ["books", "films", "books"]})
    return DomainFactorScorer(
        kinrec.read(events),
        user_vectors=column(1, 2),
        item_vectors=column(1, 2, 3),
        item_bias=column(0.5, 0, 0).ravel(),
        item_domains=np.array([0, 1, 0]),
        local_item_vectors=column(1, 2, 3),
        pair_users=np.array([0, 1, 0]),
        pair_domains=np.array([0, 0, 1]),
        pair_vectors=column(10, 20, 100),
    )


def test_a_domains_own_term_counts_only_where_the_user_has_been(scorer):
    assert scorer.scores(Query(np.array([1, 0]))).tolist() == [[22.5, 4, 66], [11.5, 202, 33]]


def test_the_exported_vectors_give_the_scores(scorer):
    products = scorer.vectors("user") @ scorer.vectors("item").T
    assert products.tolist() == scorer.scores(Query(np.arange(2))).tolist()
