"""Tests on a real Ray cluster. `test_ray.py` runs them, in a network namespace with nothing but loopback."""

import logging
import os
import signal
import socket
import sys
import time
from concurrent.futures import Executor
from dataclasses import fields

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import kinrec
from kinrec.cluster.lists import write_parts
from kinrec.cluster.session import connect
from kinrec.cluster.training import fit_across
from kinrec.data.shop import make_shop
from kinrec.learn.share import Share, Split, split, splitting
from kinrec.progress import log, watching
from kinrec.scoring.scorer import Query

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.skip("Ray starts only where there is nothing but loopback", allow_module_level=True)

# Ray leaves its own files and processes to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def address():
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 80 * 2**20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    cluster.add_node(**node)
    yield cluster.address
    cluster.shutdown()


@pytest.fixture(scope="module")
def shop():
    made = make_shop(61)
    return kinrec.read(made.events, friends=made.friends)


def process_state():
    return dict(os.environ), signal.getsignal(signal.SIGTERM), sys.excepthook, logging.getLogRecordFactory()


def meeting_of_two_nodes(folder):
    """Return a function that notes its node, and waits for another so that a quick one cannot do it all."""

    def meet():
        import ray

        (folder / f"node-{ray.get_runtime_context().get_node_id()}").touch()
        deadline = time.monotonic() + 60
        while len(list(folder.glob("node-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)

    return meet


def model_whose_second_worker_dies():
    class Doomed(kinrec.SGCF):
        def fit(self, data, run):
            with watching(lambda step: step.number == 3 and split().batch.rank and os._exit(1)):
                return super().fit(data, run)

    return Doomed(transform=True)


def test_a_wrong_address_is_one_clear_error():
    with pytest.raises(kinrec.KinrecError, match="ray start --head"), connect("127.0.0.1:9"):
        pass
    with pytest.raises(kinrec.KinrecError, match="HOST:PORT"), connect("head-node"):
        pass


def test_leaving_stops_the_work_and_restores_the_process(address):
    import ray

    before = process_state()
    with connect(address) as executor:
        assert executor.size == 2
        endless = [executor.submit(time.sleep, 10_000) for _ in range(3)]
    assert all(future.done() for future in endless)
    assert not ray.is_initialized()
    assert process_state() == before


class TestInOneSession:
    """These share their workers, which take long to import PyTorch."""

    @pytest.fixture(scope="class", autouse=True)
    @staticmethod
    def executor(address):
        with connect(address) as executor:
            yield executor

    def test_notes_and_mistakes_come_back_as_they_were_made(self, executor, caplog):
        executor.submit(log.warning, "%d sessions", 3).result()
        assert caplog.messages == ["3 sessions"]
        with pytest.raises(kinrec.KinrecError, match=r"^Cannot read absent\.kinrec"):
            executor.submit(kinrec.load, "absent.kinrec").result()

    def test_a_cluster_already_joined_is_left_running(self, executor):
        with connect("local") as inner:
            assert list(inner.map(abs, [-1, -2])) == [1, 2]
        assert executor.submit(abs, -3).result() == 3

    def test_a_killed_worker_loses_and_repeats_no_user(self, shop, address, tmp_path):
        meet = meeting_of_two_nodes(tmp_path)

        class Doomed(kinrec.Recommender):
            def stream_all(self, k, *, users, **options):
                yield from super().stream_all(k, users=users, **options)
                if users.stop > 1:
                    meet()
                if users.start <= 30 < users.stop and not (tmp_path / "killed").exists():
                    (tmp_path / "killed").touch()
                    os.kill(os.getpid(), signal.SIGKILL)

        model = kinrec.fit(shop, "markov")
        doomed = Doomed(*(getattr(model, field.name) for field in fields(model)))
        parts = write_parts(doomed, tmp_path / "lists", 5, address=address)
        assert (tmp_path / "killed").exists()
        assert len(list(tmp_path.glob("node-*"))) == 2
        assert sorted((tmp_path / "lists").iterdir()) == parts
        assert_frame_equal(pl.read_parquet(parts), model.recommend_all(5))

    def test_parts_replace_only_earlier_parts_and_only_on_success(self, shop, camp, address, cli, tmp_path):
        class Broken(kinrec.Recommender):
            def stream_all(self, k, *, users, **options):
                if users.start:
                    raise kinrec.KinrecError("broken")
                return super().stream_all(k, users=users, **options)

        folder, model = tmp_path / "lists", kinrec.fit(camp, "popular")
        write_parts(kinrec.fit(shop, "popular"), folder, address=address)
        (folder / "notes.txt").write_text("mine")
        model.save("m.kinrec")
        cli("recommend", "m.kinrec", "--all", "--per-domain", "-k", 1, "--ray", address, "-o", folder)
        with pytest.raises(kinrec.KinrecError, match="broken"):
            write_parts(Broken(*(getattr(model, f.name) for f in fields(model))), folder, address=address)
        assert_frame_equal(pl.read_parquet(folder / "*.parquet"), model.recommend_all(1, per_domain=True))
        assert (folder / "notes.txt").read_text() == "mine"
        assert len(list(folder.iterdir())) == 5 + 1

    @pytest.mark.parametrize("spec", ["sgcf:steps=5", "herograph:steps=5", "dgrec:epochs=1", "itemgraph"])
    def test_scorers_work_from_shared_memory(self, shop, spec, tmp_path):
        model = kinrec.fit(shop, spec)
        assert_frame_equal(pl.read_parquet(write_parts(model, tmp_path, 3)), model.recommend_all(3))

    def test_folds_and_trials_spread_and_match_one_process(self, executor, checkerboard, tmp_path):
        meet = meeting_of_two_nodes(tmp_path)

        class Watched(Executor):
            def submit(self, function, *arguments):
                def work():
                    meet()
                    return function(*arguments)

                return executor.submit(work)

        spec, options = "sgcf:steps=10", {"split": "folds", "k": 3}
        spread = kinrec.evaluate(checkerboard, spec, executor=Watched(), **options)
        assert len(list(tmp_path.iterdir())) == 2
        assert_frame_equal(spread.per_user, kinrec.evaluate(checkerboard, spec, **options).per_user)
        options = {"trials": 4, "parallel": 2}
        best = kinrec.tune(checkerboard, "sgcf:steps=2", executor=executor, **options)
        assert best == kinrec.tune(checkerboard, "sgcf:steps=2", **options)

    def test_shared_training_takes_the_steps_of_one_process(self, executor, shop, tmp_path):
        by_column = ["sgcf:dim=7,steps=20", "lightgcn:steps=20", "sgcf:paper,transform=false,steps=20"]
        by_batch = ["sgcf:transform=true,steps=20", "sgcf:paper,steps=20", "node2vec:walks=1"]
        by_batch += ["saglg:steps=5,walks=1", "saglg:paper,steps=5,walks=1"]
        by_batch += [
            "herograph:steps=20",
            "herograph:paper,steps=10",
            "dgrec:epochs=1",
            "dgrec:paper,epochs=1",
        ]

        def scores(spec):
            return kinrec.fit(shop, spec, device="cpu").scorer.scores(Query(np.arange(shop.n_users)))

        def work(rank):
            from torch import distributed

            os.environ["GLOO_SOCKET_IFNAME"] = "lo"
            distributed.init_process_group("gloo", f"file://{tmp_path}/store", rank=rank, world_size=2)
            with splitting(Split(columns=Share(rank, 2))):
                results = [scores(spec) for spec in by_column]
            with splitting(Split(batch=Share(rank, 2))):
                results += [scores(spec) for spec in by_batch]
            distributed.destroy_process_group()
            return results

        for spec, first, second in zip(by_column + by_batch, *executor.map(work, range(2)), strict=True):
            np.testing.assert_array_equal(first, second, err_msg=spec)
            np.testing.assert_allclose(first, scores(spec), atol=5e-4, err_msg=spec)

    def test_the_command_fits_across_workers(self, checkerboard, address, cli, caplog):
        checkerboard.write_parquet("events.parquet")
        options = ["--model", "sgcf", "--seed", 3, "--workers", 2, "--ray", address]
        assert (
            "2 worker(s), split by column" in cli("fit", "events.parquet", "-o", "m.kinrec", *options).stderr
        )
        shared, alone = kinrec.load("m.kinrec"), kinrec.fit(checkerboard, "sgcf", seed=3)
        assert (shared.spec, shared.seed) == (alone.spec, 3)
        np.testing.assert_allclose(shared.scorer.vectors("item"), alone.scorer.vectors("item"), atol=1e-4)

    def test_a_fit_that_cannot_finish_says_why_and_frees_the_cluster(self, executor, checkerboard, address):
        with pytest.raises(kinrec.KinrecError, match="room for 8 workers, not 9"):
            fit_across(checkerboard, "sgcf", workers=9, address=address)
        with pytest.raises(kinrec.KinrecError, match="no GPU"):
            fit_across(checkerboard, "sgcf", address=address, device="cuda")
        with pytest.raises(kinrec.KinrecError, match="lost a worker"):
            fit_across(checkerboard, model_whose_second_worker_dies(), address=address)
        assert executor.submit(abs, -1).result() == 1
