"""What to tell a caller whose request fits no route."""

import re
from difflib import get_close_matches

from fastapi import Request, Response
from starlette.exceptions import HTTPException

from rillfit.api.messages import Answer, error_answer
from rillfit.reading.values import shown

MODEL_PREFIX = re.compile(r"^/models/[^/]+")


def no_route(request: Request, error: HTTPException) -> Response:
    """OpenAPI is asked, as it also knows the routes that are served in front of the router."""
    paths, path = request.app.openapi()["paths"], request.scope["path"]
    template = MODEL_PREFIX.sub("/models/{name}", path)
    methods = ", ".join(paths.get(template, ())).upper()
    if methods or error.status_code == 405:
        methods = methods or "GET"
        allow = b"allow", methods.replace("GET", "GET, HEAD").encode()
        detail = f"{shown(path)} takes {methods}, not {request.method}."
        return _response(error_answer(405, detail, [allow], code="wrong_method"))
    meant = get_close_matches(template[:100], paths, 1)
    hint = f" Did you mean {meant[0]}?" if meant else ""
    detail = f"There is no route {shown(path)}.{hint} /docs lists all."
    return _response(error_answer(404, detail, code="no_route"))


def _response(answer: Answer) -> Response:
    headers = {name.decode(): value.decode() for name, value in answer.headers}
    return Response(answer.body, answer.status, headers)
