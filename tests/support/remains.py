"""What Redis holds of one model."""

from rillfit.store.keys import MODELS, Keys


def traces(store, name):
    return store.keys(f"*{name}*") + [MODELS] * (store.zscore(MODELS, name) is not None)


def stored(store, name):
    """As a backup would hold it, with the entries that a stream has only marked as deleted."""
    store.config_set("rdbcompression", "no")
    return b"".join(store.dump(key) or b"" for key in Keys.of(name))
