import numpy as np
import pytest

import kinrec
from kinrec.scoring.blend import BlendScorer
from kinrec.scoring.fixed import FixedScorer
from kinrec.scoring.scorer import NO_USER, Query


@pytest.mark.parametrize(
    ("user", "touched", "weight"), [(0, 0, 1), (0, 1, 2), (0, 30, 2), (NO_USER, 20, 2), (NO_USER, 21, 1)]
)
def test_a_visit_has_its_own_weights_and_a_newcomers_whole_history_does_not(
    checkerboard, user, touched, weight
):
    data = kinrec.read(checkerboard)
    ones = FixedScorer(data, np.ones(data.n_items, dtype=np.float32))
    blend = BlendScorer(data, [ones], ["ones"], ["logit"], {"lists": [1], "visits": [2]}, {})
    for repeats in (1, 25):
        query = Query(np.array([user]), [np.arange(touched).repeat(repeats)])
        assert (blend.scores(query) == weight).all()
