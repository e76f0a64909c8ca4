"""A fit's options, checked as a request's are."""

from pydantic import TypeAdapter

from rillfit.model.validation import from_json


def asked(fit, **options):
    return from_json(TypeAdapter(fit), options)
