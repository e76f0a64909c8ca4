"""The dashboard and the OpenAPI page, with all their scripts served from here."""

from importlib.metadata import distribution
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from rillfit.errors import NotFound

DASHBOARD = Path(__file__).parents[1] / "dashboard"
PAGES = {
    "/": "index.html",
    "/dashboard": "index.html",
    "/docs": "docs.html",
    "/favicon.ico": "logo.svg",
}
LIBRARY_FILES = {
    "plotly": ["plotly/package_data/plotly.min.js"],
    "fastapi-offline": [
        "fastapi_offline/static/swagger-ui-bundle.js",
        "fastapi_offline/static/swagger-ui.css",
    ],
}
HEADERS = {
    # Plotly and Swagger UI style their elements inline; no script is ever inline.
    "content-security-policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:;"
        " object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "same-origin",
    # Browsers keep each file and ask whether it has changed, so an upgrade shows at once.
    "cache-control": "no-cache",
}


def add_pages(app: FastAPI) -> None:
    assets, static = _assets(), StaticFiles()

    def page(request: Request) -> Response:
        file = assets.get(request.path_params.get("name") or PAGES.get(request.scope["path"], ""))
        if file is None:
            raise NotFound("There is no such file. The dashboard is at /.")
        response = static.file_response(file, file.stat(), request.scope)
        response.headers.update(HEADERS)
        return response

    compressed = [Middleware(GZipMiddleware, compresslevel=4)]
    for path in *PAGES, "/assets/{name:path}":
        app.router.routes.append(Route(path, page, include_in_schema=False, middleware=compressed))


def _assets() -> dict[str, Path]:
    """Every file that is served, by name, so that no path is ever built from a request."""
    assets = {file.relative_to(DASHBOARD).as_posix(): file for file in DASHBOARD.rglob("*.*")}
    for library, paths in LIBRARY_FILES.items():
        for path in paths:
            file = Path(str(distribution(library).locate_file(path)))
            assets[file.name] = file
    return assets
