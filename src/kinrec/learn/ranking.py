"""`top_k` of `Terms` in PyTorch, for a GPU."""

import numpy as np
import torch
from torch import Tensor

from kinrec.learn.loop import find_device, within_memory
from kinrec.scoring.terms import Terms
from kinrec.scoring.topk import Top, tie_keys


class DeviceTop:
    """Called with terms and k, it returns what `top_k(terms.dense(), k)` would."""

    def __init__(self, device: str) -> None:
        self.device = find_device(device)
        self._item_vectors: dict[int, tuple[np.ndarray, Tensor]] = {}

    def __call__(self, terms: Terms, k: int) -> Top:
        n_items = len(terms.bias)
        with within_memory(self.device):
            scores = self._sent(terms.bias).repeat(terms.rows, 1)
            for left, right in terms.products:
                scores.addmm_(self._sent(left).float(), self._kept(right).T)
            for matrix in terms.sparse:
                entries = matrix.tocoo()
                scores[self._sent(entries.row), self._sent(entries.col)] += self._sent(entries.data)
            # PyTorch breaks ties as it likes, so a score and its tie key become one integer.
            bits = (scores + 0).view(torch.int32)  # adding turns -0 into 0
            order = torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits).long() << 32
            order += self._sent((~tie_keys(np.arange(n_items))).astype(np.int64))
            items = order.topk(min(k, n_items)).indices
            return Top.of_table(items.cpu().numpy(), scores.gather(1, items).cpu().numpy())

    def _sent(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _kept(self, vectors: np.ndarray) -> Tensor:
        """Every block has the same item vectors. Holding the array keeps its id from being used again."""
        if id(vectors) not in self._item_vectors:
            self._item_vectors[id(vectors)] = vectors, self._sent(vectors).float()
        return self._item_vectors[id(vectors)][1]
