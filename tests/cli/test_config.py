"""Config as people type it."""

from pathlib import Path

import pytest

from app.config.load import load_settings
from app.config.server import Server
from app.config.settings import MeshSettings
from app.config.values import ConfigError
from tests.support.scripts import says
from tests.support.upstream import Upstream

UPSTREAM = '[[upstreams]]\nbase_url = "http://127.0.0.1:9/v1"\n'
KEY = '[[keys]]\nname = "a"\nkey_env = "A_KEY"\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("A_KEY", "sk-hush")
    monkeypatch.delenv("MESHGATE_JOURNAL__URL", raising=False)

    def load(text, encoding="utf-8", **flags):
        Path("config.toml").write_bytes(text.encode(encoding))
        return load_settings(**flags)

    return load


def test_the_example_loads_and_shows_the_true_defaults():
    settings = load_settings(Path(__file__).parents[2] / "config.example.toml")
    assert (settings.server.model_dump(), settings.mesh.model_dump()) == (
        Server().model_dump(),
        MeshSettings().model_dump(),
    )
    assert settings.all_meshes["careful"].safety_critical


def test_flags_win_over_the_environment_and_that_over_the_file(load, monkeypatch):
    text = "[server]\nport = 1\nmax_turns = 7\n[mesh]\nquorum = 2\n[meshes.other]\ntimeout = 9"
    monkeypatch.setenv("MESHGATE_SERVER__PORT", "2")
    monkeypatch.setenv("MESHGATE_MESH__STRATEGY", "Cascade")
    assert [load(text).server.port, load(text, port=3).server.port, load(text, port=3).server.max_turns] == [
        2,
        3,
        7,
    ]
    other = load(text).all_meshes["other"]
    assert (other.strategy, other.quorum, other.timeout) == ("cascade", 2, 9)


def test_a_named_key_opens_the_gateway_to_other_machines_and_may_give_verdicts(load):
    settings = load(f'{KEY}admin = true\nbudget_period = "Day"\n[mesh]\nreview_timeout = 5', host="0.0.0.0")
    assert (settings.keys[0].secret, settings.keys[0].budget_period) == ("sk-hush", "day")
    assert "sk-hush" not in repr(settings)


def test_a_relative_path_starts_at_the_files_folder(load, tmp_path):
    file = tmp_path / "etc/gateway.toml"
    file.parent.mkdir()
    file.write_text('[journal]\nurl = "sqlite:///turns.db"')
    assert load_settings(file).journal.url == f"sqlite:///{tmp_path}/etc/turns.db"


@pytest.mark.parametrize(("typed", "names"), [("a", ("a",)), ("a, b", ("a", "b")), ('["a,b"]', ("a,b",))])
def test_names_in_a_variable(load, monkeypatch, typed, names):
    monkeypatch.setenv("MESHGATE_MESH__VOTE_ON", typed)
    assert load("[meshes.other]").all_meshes["other"].vote_on == names


def test_windows_files_and_any_case(load):
    settings = load(
        f'[mesh]\nstrategy = "Consensus"\n{UPSTREAM}tier = "BIG"\n'.replace("\n", "\r\n"), "utf-8-sig"
    )
    assert (settings.mesh.strategy, settings.upstreams[0].tier) == ("consensus", "big")


@pytest.mark.parametrize(
    ("typed", "keys"), [("a, b,", ["a", "b"]), ('["a", "b"]', ["a", "b"]), ("12345", ["12345"])]
)
def test_keys_in_a_variable(load, monkeypatch, typed, keys):
    monkeypatch.setenv("MESHGATE_SERVER__API_KEYS", typed)
    assert load("", host="0.0.0.0").server.api_keys == keys


@pytest.mark.parametrize(
    ("typed", "base"),
    [
        *((typed, "http://h:1/v1") for typed in ("http://h:1", "http://h:1/", " http://h:1/v1/ ", "h:1")),
        ("http://h:1/v1/chat/completions", "http://h:1/v1"),
        ("http://h/proxy/chat/completions", "http://h/proxy"),
        ("https://h/api", "https://h/api/v1"),
        ("https://h/v1beta/openai/", "https://h/v1beta/openai"),
    ],
)
def test_base_urls(load, typed, base):
    assert load("", upstreams=[typed]).upstreams[0].base_url == base


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mesh]\nstrong_patence = 1", "unknown key mesh.strong_patence; did you mean 'strong_patience'?"),
        ("[meshes.x]\nquorom = 1", "unknown key meshes.x.quorom; did you mean 'quorum'?"),
        ('[[upstreams]]\nbaseurl = "x"', "unknown key upstreams[0].baseurl; did you mean 'base_url'?"),
        ('[[upstream]]\nbase_url = "x"', "unknown key upstream; did you mean 'upstreams'?"),
        ("[mesh.careful]\nquorum = 2", "did you mean [meshes.careful]?"),
        ("port = 1", "unknown key port; it belongs under [server]"),
        ('[upstreams]\nbase_url = "x"', "double brackets"),
        ('[mesh]\nstrategy = "concensus"', "mesh.strategy: 'concensus' is not one of arbiter, consensus"),
        ("[mesh]\ntimeout = -1", "mesh.timeout"),
        ("[mesh]\ntimeout = nan", "mesh.timeout"),
        ("[mesh]\nreview_timeout = 5", "admin_keys"),
        ("[meshes.mesh]", "'mesh' is used twice"),
        ('[server]\nhost = "0.0.0.0"', "api_keys must be set"),
        ('[server]\napi_keys = [""]', "server.api_keys[0]"),
        (
            f'{UPSTREAM}api_key_env = "NOT_SET"',
            "upstreams[0].api_key_env: the environment variable NOT_SET is not set",
        ),
        (f'{UPSTREAM}api_key_env = "sk-hush"', "not the key itself"),
        (f'{UPSTREAM}api_key = "sk-hush"', "did you mean 'api_key_env'?"),
        ('[[upstreams]]\nbase_url = "http://u:sk-hush@h"', "must not hold credentials"),
        ('[[upstreams]]\nbase_url = "http://h:port"', "upstreams[0].base_url"),
        ('[journal]\nurl = "meshgate.db"', 'journal.url: must be "sqlite:///FILE"'),
        ('[journal]\nurl = "mysql://u:sk-hush@h/db"', "journal.url"),
        ('[journal]\nkeep_text = "yes"', "'never', 'flagged' or 'all'"),
        ("keep_days = 3", "it belongs under [journal]"),
        ('[keys]\nname = "a"', "double brackets"),
        ('[[keys]]\nname = "a"\nkey = "sk-hush"', "did you mean 'key_env'?"),
        ('[[keys]]\nname = "a"\nkey_env = "sk-hush"', "not the key itself"),
        (f'{KEY}model = "mesh"', "did you mean 'models'?"),
        (f"{KEY}{KEY}", "'a' is used twice under [[keys]]"),
        (KEY + KEY.replace('"a"', '"b"'), "the key 'b' has the same value as the key 'a'"),
        (f'{KEY}[server]\napi_keys = ["sk-hush"]', "the key 'a' has the same value as server.api_keys"),
        (f'{KEY}budget = 5\n[journal]\nurl = "OFF"', "needs a journal"),
        (f"{UPSTREAM}price = {{ input = 1, ouput = 2 }}", "did you mean 'output'?"),
        ("[server\n", "config.toml is not valid TOML"),
    ],
)
def test_a_mistake_is_named_and_no_key_is_printed(load, text, message):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert message in str(raised.value) and "sk-hush" not in str(raised.value)


def test_a_file_that_is_not_utf_8_or_not_there(load):
    with pytest.raises(ConfigError, match="not UTF-8"):
        load("[mesh]", "utf-16")
    with pytest.raises(ConfigError, match=r"cannot read other\.toml"):
        load_settings(Path("other.toml"))


@pytest.mark.parametrize(
    "name",
    ["MESHGATE_SEVER__API_KEYS", "MESHGATE_SERVER__API_KEY", "MESHGATE_SERVER_API_KEYS", "MESHGATE_API_KEYS"],
)
def test_a_misspelt_variable_is_named(load, monkeypatch, name):
    monkeypatch.setenv(name, "sk-hush")
    with pytest.raises(ConfigError, match="did you mean"):
        load("")


@pytest.mark.parametrize(
    ("models", "sections", "message"),
    [
        (["a", "b"], {"workers": {"b": {"name": "a"}}}, "'a' is used twice"),
        (["mesh"], {}, "'mesh' is used twice"),
        (["big"], {"mesh": {"workers": ["bigg"]}}, "unknown worker 'bigg' in 'mesh'; did you mean 'big'"),
        (list("abcdefghi"), {"upstreams": [{"base_url": Upstream().url}]}, "lists 9 chat models"),
    ],
)
async def test_a_pool_that_makes_no_sense_stops_start_up(start, models, sections, message):
    with pytest.raises(ConfigError, match=message):
        await start(dict.fromkeys(models, says("4")), **sections)
