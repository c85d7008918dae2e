import pytest
import torch
from torch import nn
from torch.nn.functional import embedding

import kinrec
from kinrec.learn.loop import seeded, train


def test_a_table_with_a_period_moves_as_if_its_batches_were_joined():
    batches = torch.tensor([[0, 1], [1, 2], [3, 3], [0, 4], [2, 2], [1, 0]])

    def trained(batches, period, weight_decay):
        table = nn.Parameter(torch.arange(12.0).view(6, 2))
        losses = (embedding(rows, table, sparse=period > 1).sin().sum() for rows in batches)
        options = {"weight_decay": weight_decay, "periods": {table: period} if period > 1 else None}
        train(nn.ParameterList([table]), losses, len(batches), 0.1, schedule=lambda _: 1.0, **options)
        return table

    torch.testing.assert_close(trained(batches, 3, 0.1), trained(batches.view(2, 6), 1, 0.3))


def test_a_full_device_is_a_clear_error():
    with pytest.raises(kinrec.KinrecError, match="ran out of memory"), seeded(0, "cpu"):
        raise torch.OutOfMemoryError
