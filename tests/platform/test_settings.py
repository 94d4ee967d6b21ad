import pickle

import pytest

from gatekeeper.errors import GatekeeperError
from gatekeeper.settings import Settings, load_settings, save_app_credentials

PEM = "-----BEGIN RSA PRIVATE KEY-----\nAAAA\nBBBB\n-----END RSA PRIVATE KEY-----\n"
APP = {
    "app_id": 7,
    "private_key": PEM,
    "webhook_secret": "saved-hook",
    "client_id": "client",
    "client_secret": "saved-client",
}


@pytest.fixture
def load(monkeypatch):
    def load(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        return load_settings()

    return load


def test_no_setting_is_needed_and_home_is_private(load, home):
    settings = load(URL="not ours", WORKERS="many", GITHUB_TOKEN="")
    assert not home.exists()
    assert (settings.url, settings.github_token, settings.workers) == (None, None, 4)
    assert settings.database_address == f"sqlite:///{home}/gatekeeper.db"
    assert home.stat().st_mode & 0o777 == 0o700


def test_fields_given_in_code_outrank_the_environment(load):
    load(GATEKEEPER_WORKERS=2, GITHUB_TOKEN=" token\n")
    settings = pickle.loads(pickle.dumps(Settings(workers=3)))
    assert (settings.workers, settings.github_token.get_secret_value()) == (3, "token")


@pytest.mark.parametrize(
    ("api", "site"),
    [
        ("https://api.github.com/", "https://github.com"),
        ("https://git.example.com/api/v3/", "https://git.example.com"),
        ("https://api.example.com/api/v3", "https://api.example.com"),
        ("https://api.team.ghe.com", "https://team.ghe.com"),
        ("http://127.0.0.1:9", "http://127.0.0.1:9"),
    ],
)
def test_the_site_follows_from_the_api(load, api, site):
    assert load(GITHUB_API_URL=api).github_url == site
    assert load(GITHUB_URL="https://other.example").github_url == "https://other.example"


@pytest.mark.parametrize(
    "text",
    [PEM, PEM.replace("\n", "\\n"), PEM.replace("\n", " "), "\ufeff" + PEM.replace("\n", "\r\n")],
)
def test_a_key_is_read_however_it_was_pasted(load, monkeypatch, tmp_path, text):
    assert load(GITHUB_PRIVATE_KEY=text).github_private_key.get_secret_value() == PEM
    monkeypatch.delenv("GITHUB_PRIVATE_KEY")
    (tmp_path / "app.pem").write_text(text)
    from_file = load(GITHUB_PRIVATE_KEY_FILE=tmp_path / "app.pem")
    assert from_file.github_private_key.get_secret_value() == PEM


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GATEKEEPER_WORKERS", "hunter2"),
        ("GATEKEEPER_WORKERS", "0"),
        ("GATEKEEPER_LEASE_SECONDS", "nan"),
        ("GATEKEEPER_URL", "hunter2.example"),
        ("GATEKEEPER_SECRET_KEY", "hunter2"),
        ("GITHUB_API_URL", "https://user:hunter2@example.com"),
        ("GITHUB_APP_ID", "hunter2"),
        ("GITHUB_TOKEN", "hunter2\nmore"),
        ("GITHUB_PRIVATE_KEY", "hunter2"),
        ("GITHUB_PRIVATE_KEY_FILE", "hunter2.pem"),
        ("SLACK_WEBHOOK_URL", "hunter2"),
        ("DATABASE_URL", "mysql://user:hunter2@localhost/db"),
        ("REDIS_URL", "hunter2"),
    ],
)
def test_a_bad_value_is_named_in_one_line_and_not_quoted(load, name, value):
    with pytest.raises(GatekeeperError, match=rf"^{name} [^\n]+\.$") as raised:
        load(**{name: value})
    assert "hunter2" not in str(raised.value)


def test_a_secret_key_is_made_once(load, home):
    assert load().session_key() == load().session_key()
    assert (home / "secret-key").stat().st_mode & 0o777 == 0o600


def test_a_shared_database_needs_a_shared_secret_key(load):
    with pytest.raises(GatekeeperError, match="GATEKEEPER_SECRET_KEY must be set"):
        load(DATABASE_URL="postgres://localhost/db").session_key()
    assert load(GATEKEEPER_SECRET_KEY="k" * 32).session_key() == "k" * 32


def test_a_running_process_picks_up_a_saved_app_and_the_environment_wins(load, home):
    running = load(GITHUB_WEBHOOK_SECRET="from-environment")
    save_app_credentials(running, **APP)

    now = running.current()
    assert (now.github_app_id, now.github_private_key.get_secret_value()) == (7, PEM)
    assert now.github_webhook_secret.get_secret_value() == "from-environment"
    assert now is running.current()
    assert "saved-client" not in repr(now)
    assert (home / "github-app.json").stat().st_mode & 0o777 == 0o600


def test_an_app_saved_anew_replaces_the_one_read_at_start(load):
    save_app_credentials(load(), **APP)
    running = load()
    save_app_credentials(running, **APP | {"app_id": 8, "client_id": "second"})
    assert (running.current().github_app_id, running.current().github_client_id) == (8, "second")


def test_another_apps_secrets_are_not_mixed_in(load):
    save_app_credentials(load(), **APP)
    assert load(GITHUB_APP_ID=8).github_private_key is None


@pytest.mark.parametrize("content", ["{", "[1]", '{"github_app_id": "x"}'])
def test_a_damaged_app_file_is_named(load, home, content):
    home.mkdir()
    (home / "github-app.json").write_text(content)
    with pytest.raises(GatekeeperError, match=r"github-app\.json"):
        load()
