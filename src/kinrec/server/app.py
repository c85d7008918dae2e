"""The ASGI application: which path leads where."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from inspect import getdoc
from pathlib import Path
from typing import Any, get_type_hints

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect

from kinrec.errors import KinrecError
from kinrec.server import answers
from kinrec.server.answers import Json
from kinrec.server.endpoints import Endpoints
from kinrec.server.guard import Guard, check_token
from kinrec.server.metrics import Measured, Metrics
from kinrec.server.parsing import description, parse
from kinrec.server.watching import WatchedModel

_EXPLORER = Path(__file__).with_name("explorer")


def create_app(path: str | Path, token: str | None = None) -> FastAPI:
    """Return an application that serves the model file at `path`, and follows it while running."""
    check_token(token)
    watched = WatchedModel(Path(path))
    metrics = Metrics(watched)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with watched.following():
            yield

    app = FastAPI(
        title="kinrec",
        version=version("kinrec"),
        lifespan=lifespan,
        # FastAPI's two pages of documentation load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        exception_handlers={KinrecError: _mistake, ClientDisconnect: _mistake},
    )
    _add_questions(app, watched, Endpoints(metrics))

    @app.get("/health", response_model=answers.Health, operation_id="health")
    async def health(request: Request) -> Response:
        """Say which model answers, and whether its file has been replaced by a bad one."""
        status = {"status": "stale" if watched.problem else "ok"}
        return Json(status | _details(watched) if request.scope["admitted"] else status)

    @app.get("/metrics", response_class=PlainTextResponse, operation_id="metrics")
    async def prometheus() -> Response:
        """Report counts and times in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def explorer() -> Response:
        return FileResponse(_EXPLORER / "index.html")

    app.mount("/explorer", StaticFiles(directory=_EXPLORER))
    app.add_middleware(Guard, token=token)
    schema = app.openapi()
    app.add_middleware(Measured, metrics=metrics, paths=set(schema["paths"]))
    if token is not None:
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


class _SelfParsing(APIRoute):
    """Hands the request straight to the endpoint, which leaves FastAPI nothing to resolve or to check."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def _add_questions(app: FastAPI, watched: WatchedModel, endpoints: Endpoints) -> None:
    def add(method: str, path: str, endpoint: Callable[..., Awaitable[Json]], answer: type) -> None:
        question = get_type_hints(endpoint)["asked"]

        async def respond(request: Request) -> Response:
            asked = await parse(request, question)
            return await endpoint(watched.model, asked)

        app.router.add_api_route(
            path,
            respond,
            methods=[method],
            route_class_override=_SelfParsing,
            name=endpoint.__name__,
            operation_id=f"{method.lower()}_{path[1:]}",
            description=getdoc(endpoint),
            response_model=answer,
            responses={"4XX": {"model": answers.Mistake, "description": "A mistake, and its cause."}},
            openapi_extra=description(method, question),
        )

    add("GET", "/recommend", endpoints.recommend, answers.Lists)
    add("POST", "/recommend", endpoints.recommend_many, answers.Lists)
    add("POST", "/rank", endpoints.rank, answers.Lists)
    add("GET", "/similar", endpoints.similar, answers.Neighbours)
    add("POST", "/similar", endpoints.similar, answers.Neighbours)
    add("GET", "/explain", endpoints.explain, answers.Reasons)
    add("GET", "/history", endpoints.history, answers.Past)
    add("GET", "/item", endpoints.item, answers.Item)
    add("GET", "/search", endpoints.search, answers.Matches)


def _details(watched: WatchedModel) -> dict[str, Any]:
    model = watched.model
    about: answers.About = {
        "name": model.name,
        "users": model.data.n_users,
        "items": model.data.n_items,
        "domains": model.data.domains,
        "item_ids": "per-domain" if model.data.items.scoped else "shared",
        "loaded": watched.loaded,
    }
    return {"problem": watched.problem, "model": about}


async def _mistake(_: Request, error: Exception) -> Response:
    return Json({"detail": str(error)}, 400)
