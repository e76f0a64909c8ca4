import pytest
from pydantic import ValidationError

from rillfit.config import Config


def test_settings_reach_a_worker_through_the_environment(monkeypatch, tmp_path):
    config = Config(
        host="0.0.0.0",
        port=9,
        workers=3,
        redis_url="rediss://me:p%40ss@cache.example:6380/1?ssl_cert_reqs=none",
        data_dir=tmp_path,
        api_key="write",
        allowed_hosts="One.example, two.example",
    )
    monkeypatch.setenv("RILLFIT_READ_KEY", "overridden")
    for name, value in config.environment().items():
        monkeypatch.setenv(name, value)
    assert Config().model_dump() == config.model_dump()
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
