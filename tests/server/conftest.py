import socket
import threading
from contextlib import ExitStack

import httpx
import pytest
import uvicorn

import kinrec
from kinrec.data.shop import make_shop
from kinrec.server.app import create_app


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Start a real server on loopback for a model or a model file, and return a client of it."""
    with ExitStack() as stack:

        def start(model, token=None):
            if isinstance(model, kinrec.Recommender):
                fitted, model = model, tmp_path_factory.mktemp("served") / "model.kinrec"
                fitted.save(model)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            server = uvicorn.Server(uvicorn.Config(create_app(model, token), log_config=None, ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            servers.append(server)
            stack.callback(thread.join)
            return stack.enter_context(httpx.Client(base_url=url, timeout=None, trust_env=False))

        servers = []
        yield start
        for server in servers:
            server.should_exit = True


@pytest.fixture(scope="session")
def shop_model():
    events, friends, catalog = make_shop(80)
    return kinrec.fit(kinrec.read(events, friends=friends, catalog=catalog), "markov")


@pytest.fixture(scope="session")
def shop(serve, shop_model):
    return serve(shop_model)
