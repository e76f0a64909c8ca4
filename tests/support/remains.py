"""What Redis holds of one model."""

from urllib.parse import quote

from rillfit.store.keys import MODELS, Keys


def traces(store, name):
    """The keys that mention it."""
    keys = store.keys(f"*{quote(name, safe='')}*")
    return keys if store.zscore(MODELS, name) is None else [*keys, MODELS]


def stored(store, name):
    """As a backup would hold it, with the entries that a stream has only marked as deleted."""
    store.config_set("rdbcompression", "no")
    return b"".join(store.dump(key) or b"" for key in Keys.of(name))
