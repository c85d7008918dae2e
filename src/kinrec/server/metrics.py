"""Prometheus metrics. No label holds anything that a client chose."""

from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinrec.server.watching import WatchedModel

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self, watched: WatchedModel) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "kinrec_requests", "Requests answered.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "kinrec_request_seconds", "Time to answer.", ["path"], buckets=_SECONDS, registry=registry
        )
        self.lists = Counter("kinrec_lists", "Lists, by what answered them.", ["source"], registry=registry)
        self.skipped = Counter("kinrec_skipped_items", "Unknown recent items.", registry=registry)
        for name, meaning, read in (
            (
                "loaded_timestamp_seconds",
                "When the model in use was loaded.",
                lambda: watched.loaded.timestamp(),
            ),
            ("loads", "Models put to use since the start.", lambda: watched.loads),
            ("failed_loads", "Model files refused since the start.", lambda: watched.failed_loads),
            ("stale", "1 while the file is bad and an earlier model answers.", lambda: bool(watched.problem)),
        ):
            Gauge(f"kinrec_model_{name}", meaning, registry=registry).set_function(read)


class Measured:
    """Counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics, paths: set[str]) -> None:
        self.app, self.metrics, self.paths = app, metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = perf_counter(), 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self.app(scope, receive, send_noting_status)
        finally:
            path = scope["path"] if scope["path"] in self.paths else "other"
            self.metrics.requests.labels(path, status).inc()
            self.metrics.seconds.labels(path).observe(perf_counter() - started)
