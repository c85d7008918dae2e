import numpy as np
import torch
from scipy.sparse import csr_array

from kinrec.learn.bpr import Triples, TripleSampler, bpr_loss, bpr_penalty
from kinrec.learn.softmax import SoftmaxLoss

CPU = torch.device("cpu")
LIKED = np.array([[1, 1, 1, 1, 1], [0, 1, 0, 0, 1], [0, 0, 0, 0, 0], [1, 0, 0, 0, 0]], dtype=np.float32)


def test_softmax_with_every_item_drawn_is_its_formula():
    torch.manual_seed(0)
    nodes = torch.randn(9, 3, requires_grad=True)
    users, items = nodes.split([4, 5])
    loss = SoftmaxLoss(csr_array(LIKED), CPU, negatives=5, contrast=20)
    ours = loss(nodes) + 0.3 * loss.penalty(nodes)

    odds = (users @ items.T).exp()
    norms = users.square().sum(dim=1, keepdim=True) + items.square().sum(dim=1)
    terms = -(odds / (odds + 20 * odds.mean(dim=1, keepdim=True))).log() + 0.3 * norms / 2
    expected = sum(terms[user][LIKED[user] > 0].mean() for user in (0, 1, 3)) / 3
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(torch.autograd.grad(ours, nodes), torch.autograd.grad(expected, nodes))


def test_bpr_worked_values():
    users, items = torch.tensor([[1.0, 2.0]]), torch.tensor([[1.0, 1.0], [0.0, 1.0]])
    triples = Triples(torch.tensor([0]), torch.tensor([0]), torch.tensor([1]))
    torch.testing.assert_close(bpr_loss(users, items, triples), -torch.tensor(3.0 - 2.0).sigmoid().log())
    assert bpr_penalty(torch.cat([users, items]), 1, triples) == (5 + 2 + 1) / 2


def test_a_liked_item_is_never_pushed_down_and_negatives_keep_to_the_group():
    torch.manual_seed(0)
    groups = np.array([0, 0, 1, 1, 1])
    users, liked, others = (part.numpy() for part in TripleSampler(csr_array(LIKED), CPU, groups).draw(2000))
    assert LIKED[users, liked].all()
    assert ((LIKED[users, others] == 0) | (others == liked)).all()
    assert (groups[liked] == groups[others]).all()
    assert set(others[(users == 1) & (others != liked)]) == {0, 2, 3}
