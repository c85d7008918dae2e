"""RecBole's models, data loader and sampler. `recbole.quick_start` is avoided, as it imports Ray."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from recbole.config import Config
from recbole.data import create_dataset
from recbole.data.dataloader import TrainDataLoader
from recbole.data.interaction import Interaction
from recbole.model.general_recommender import EASE, LightGCN
from recbole.sampler import Sampler
from recbole.utils import init_seed
from scipy.sparse import csr_matrix

from benchmarks.peers.loops import best_unseen, train
from benchmarks.peers.worker import Run


def lightgcn(
    liked: csr_matrix, run: Run, layers: int, batch: int, rate: float, l2: float, budget: float
) -> np.ndarray:
    # `require_pow` makes the penalty the paper's squared norm.
    config, data = _read(
        LightGCN, liked, n_layers=layers, train_batch_size=batch, reg_weight=l2, require_pow=True
    )
    with run.timing("fit"):
        loader = TrainDataLoader(config, data, Sampler("train", data).set_phase("train"), shuffle=True)
        model = LightGCN(config, data)
        run.facts["epochs"] = train(model, model.calculate_loss, lambda: loader, rate, budget)
    return _lists(model, data, run)


def ease(liked: csr_matrix, run: Run, **settings: Any) -> np.ndarray:
    config, data = _read(EASE, liked, **settings)
    with run.timing("fit"):
        model = EASE(config, data)
    return _lists(model, data, run)


def _read(kind: type, liked: csr_matrix, **settings: Any) -> tuple[Config, Any]:
    init_seed(0, reproducibility=True)
    with TemporaryDirectory() as folder:
        file = Path(folder, "log", "log.inter")
        file.parent.mkdir()
        header = "user_id:token\titem_id:token"
        np.savetxt(file, np.transpose(liked.nonzero()), "%d", "\t", header=header, comments="")
        all_for_training = {"split": {"RS": [1, 0, 0]}, "group_by": "none"}
        fixed = {"data_path": folder, "use_gpu": False, "eval_args": all_for_training}
        config = Config(kind, "log", config_dict=fixed | settings)
        return config, create_dataset(config).build()[0]


def _lists(model: Any, data: Any, run: Run) -> np.ndarray:
    users = data.token2id("user_id", run.users.astype(str).tolist())
    seen = data.inter_matrix("csr")

    def scores(some: np.ndarray) -> torch.Tensor:
        block = model.full_sort_predict(Interaction({"user_id": torch.tensor(some)})).view(len(some), -1)
        block[:, 0] = -torch.inf  # RecBole's padding
        return block

    with run.timing("lists"):
        items = best_unseen(scores, seen, users)
    return np.array([-1, *map(int, data.field2id_token["item_id"][1:])])[items]
