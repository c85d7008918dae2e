"""From a request to its checked question, or to one message that says what is wrong with it.

FastAPI's own reading of a query lets a repeated `user` pass, and takes longer than ranking does.
"""

from functools import cache
from typing import Any, TypeVar

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request

from kinrec.errors import unknown
from kinrec.server.questions import Question

Q = TypeVar("Q", bound=Question)


async def parse(request: Request, kind: type[Q]) -> Q:
    """Read a GET request's query, or a POST request's JSON body."""
    try:
        if request.method == "GET":
            return kind.model_validate(_from_query(request.query_params.multi_items(), kind))
        if request.query_params:
            raise HTTPException(
                422, "A POST request takes its parameters in the JSON body, not in the query."
            )
        return kind.model_validate_json(await request.body())
    except ValidationError as error:
        raise HTTPException(422, _message(error, kind)) from None


def description(method: str, kind: type[Question]) -> dict[str, Any]:
    """Return the part of an OpenAPI operation that says what `parse` takes."""
    schema = kind.model_json_schema()
    if method == "POST":
        return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
    parameters = []
    for name, field in schema["properties"].items():
        shape = {"type": "array", "items": {"type": "string"}} if name == "where" else field
        about = {"required": name in schema.get("required", []), "description": field.get("description", "")}
        parameters.append({"name": name, "in": "query", "schema": shape, **about})
    return {"parameters": parameters}


def _from_query(pairs: list[tuple[str, str]], kind: type[Question]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, value in pairs:
        if name in _lists(kind):
            # `allow=` is an empty list. Any other blank parameter is one that a form left unfilled.
            if value or name in ("allow", "recent"):
                given.setdefault(name, []).extend([value] if value else [])
        elif not value and name in kind.model_fields:
            continue
        elif name == "where" and name in kind.model_fields:
            column, equals, wanted = value.partition("=")
            if not equals:
                raise HTTPException(422, f"`where` takes COLUMN=VALUE, not '{value}'.")
            given.setdefault(name, {}).setdefault(column, []).append(wanted)
        elif name in given and name in kind.model_fields:
            raise HTTPException(422, f"`{name}` is given twice, and takes one value.")
        else:
            given[name] = value
    return given


@cache
def _lists(kind: type[Question]) -> set[str]:
    """Name the parameters that may repeat."""
    return {
        name
        for name, field in kind.model_json_schema()["properties"].items()
        if any(shape.get("type") == "array" for shape in field.get("anyOf", [field]))
    }


def _message(error: ValidationError, kind: type[Question]) -> str:
    # A value that fits no member of a union fails each. The member that it got furthest in says most.
    problem = max(
        error.errors(include_url=False),
        key=lambda found: (
            found["type"] == "extra_forbidden",
            "_type" not in found["type"],
            len(found["loc"]),
        ),
    )
    if not problem["loc"]:
        return f"The body must be a JSON object. {problem['msg']}."
    name, *inside = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return str(unknown("parameter", str(name)[:100], kind.model_fields))
    place = "".join(f"[{step}]" for step in inside if isinstance(step, int))
    return f"`{name}{place}`: {problem['msg'].replace(' after validation', '')}."
