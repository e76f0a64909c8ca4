"""Reading a query string. `parse_qsl` would take half the time of predicting a wide row."""

from functools import partial
from string import ascii_letters, digits
from urllib.parse import unquote_plus

import msgspec

from rillfit.errors import InvalidInput

Pairs = list[tuple[str, str]]

UNESCAPED = f"{ascii_letters}{digits}-._~:,/=&".encode()

_from_json = msgspec.json.Decoder(dict[str, str]).decode
_unquoted = partial(unquote_plus, errors="strict")


def query_pairs(query: bytes) -> Pairs:
    try:
        pairs = [field.partition("=")[::2] for field in query.decode().split("&") if field]
        if b"%" in query or b"+" in query:
            return [(_unquoted(name), _unquoted(value)) for name, value in pairs]
        return pairs
    except UnicodeError:
        raise InvalidInput(
            "The query string is not UTF-8. Percent-encode it as UTF-8.", "bad_option"
        ) from None


def plain_fields(query: bytes) -> dict[str, str] | None:
    """If it is distinct `name=value` fields with nothing escaped, twice as fast, by way of JSON."""
    if query.translate(None, UNESCAPED):
        return None
    try:
        fields = _from_json(b'{"%b"}' % query.replace(b"=", b'":"').replace(b"&", b'","'))
    except msgspec.DecodeError:
        return None
    return fields if len(fields) == query.count(b"=") else None
