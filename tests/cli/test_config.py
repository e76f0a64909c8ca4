import pytest
from pydantic import ValidationError

from rillfit.config import Config


def test_an_option_wins_over_its_variable_and_an_empty_variable_is_unset(monkeypatch):
    monkeypatch.setenv("RILLFIT_PORT", "1")
    monkeypatch.setenv("RILLFIT_WORKERS", "")
    monkeypatch.setenv("RILLFIT_ALLOWED_HOSTS", "One.example, two.example")
    config = Config(port=2)
    assert (config.port, config.workers) == (2, 1)
    assert config.allowed_hosts == ["one.example", "two.example"]


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.1", "::1", "LocalHost"])
def test_loopback_needs_no_key(host):
    assert Config(host=host).api_key is None


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example"])
def test_listening_further_needs_a_key_or_the_opt_out(host):
    with pytest.raises(ValidationError, match="--no-auth"):
        Config(host=host, api_key="")
    assert Config(host=host, api_key="key").host == Config(host=host, no_auth=True).host == host


@pytest.mark.parametrize(
    "settings",
    [
        {"read_key": "s3cret"},
        {"read_key": "s3cret", "api_key": "s3cret"},
        {"api_key": "s3cret\n"},
        {"redis_url": "redis://:s3cret/x@localhost"},
        {"redis_url": "redis://me:s3cret"},
        {"redis_url": "http://:s3cret@localhost"},
    ],
)
def test_refusals_do_not_repeat_secrets(settings):
    with pytest.raises(ValidationError) as refusal:
        Config(**settings)
    assert "s3cret" not in str(refusal.value)


def test_printing_the_settings_shows_no_secret():
    config = Config(api_key="s3cret", read_key="s3cret2", redis_url="redis://:s3cret@localhost")
    assert "s3cret" not in f"{config} {config!r}"
