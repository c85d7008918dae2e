"""What runs on each worker of a shared fit."""

import os
import socket
from copy import deepcopy
from typing import Any

import psutil
import torch
from torch import distributed

from kinrec.cluster.calls import Answer, answer
from kinrec.data.dataset import Dataset
from kinrec.learn.share import Share, Split, splitting
from kinrec.models.base import Model, Run
from kinrec.scoring.scorer import Scorer


class Trainer:
    """A Ray actor, so it has a process to itself. The first speaks for all."""

    def __init__(self, rank: int, workers: int, threads: int) -> None:
        import ray

        self.share, self.node = Share(rank, workers), ray.util.get_node_ip_address()
        self.store: distributed.Store | None = None
        torch.set_num_threads(threads)
        # Gloo goes by the host's name otherwise, which often stands for an address that no other node has.
        for interface, addresses in psutil.net_if_addrs().items():
            if any(entry.address == self.node for entry in addresses):
                os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)

    def answer(self, method: str, *arguments: Any) -> Answer[Any]:
        # Arrays arrive read-only, and SciPy and PyTorch expect to own theirs.
        result = answer(getattr(self, method), *deepcopy(arguments))
        return result if self.share.rank == 0 else Answer(None, [])

    def resolve(self, settings: Model, data: Dataset, run: Run) -> Model:
        return settings.resolved(data, run)

    def host(self) -> tuple[str, int]:
        """Open the store where the workers meet, on this node's address alone, and say where that is."""
        listener = socket.create_server((self.node, 0), family=socket.getaddrinfo(self.node, 0)[0][0])
        port = listener.getsockname()[1]
        self.store = distributed.TCPStore(
            self.node, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
        )
        return self.node, port

    def fit(
        self, meeting: tuple[str, int], settings: Model, data: Dataset, run: Run, by_column: bool
    ) -> Scorer:
        distributed.init_process_group(
            "nccl" if run.device == "cuda" else "gloo",
            store=self.store or distributed.TCPStore(*meeting),
            rank=self.share.rank,
            world_size=self.share.workers,
        )
        with splitting(Split(columns=self.share) if by_column else Split(batch=self.share)):
            return settings.fit(data, run)
