"""The dashboard and the OpenAPI page, with all their scripts served from here."""

from fastapi import FastAPI


def add_pages(app: FastAPI) -> None:
    pass
