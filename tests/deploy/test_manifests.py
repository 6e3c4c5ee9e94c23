"""The Dockerfile, Compose and Kubernetes files, as far as they can be checked with no container engine."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
import yaml

from app.config.load import load_settings
from app.config.values import ConfigError
from tests.deploy.rig import DEPLOY, ROOT, free_port
from tests.support.programs import require
from tests.support.scripts import says

DOCKERFILE = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
IMAGE_VARIABLES = dict(re.findall(r"(MESHGATE_\w+)=(\S+)", DOCKERFILE))
KEYS = {"MESHGATE_SERVER__API_KEYS": "one,two", "GRAFANA_PASSWORD": "three"}


@pytest.fixture
def settings_in_image(monkeypatch):
    def load(config, variables):
        for name, value in (IMAGE_VARIABLES | variables).items():
            monkeypatch.setenv(name, value)
        return load_settings(config)

    return load


@pytest.fixture
def compose(tmp_path):
    """Runs `config` on a copy, which has only the given .env file."""
    folder = shutil.copytree(DEPLOY, tmp_path / "deploy")

    def compose(variables):
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        command = [require("docker-compose"), "config", "--format", "json"]
        bare = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        return subprocess.run(command, cwd=folder, env=bare, capture_output=True, text=True)

    return compose


@pytest.fixture(scope="module")
def cluster():
    built = subprocess.check_output([require("kustomize"), "build", DEPLOY / "kubernetes"])
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(built)}


def pod_of(cluster, name):
    return (cluster.get(("Deployment", name)) or cluster["StatefulSet", name])["spec"]["template"]


def test_the_image_refuses_to_serve_without_keys(settings_in_image):
    with pytest.raises(ConfigError, match="MESHGATE_SERVER__API_KEYS"):
        settings_in_image(DEPLOY / "config.toml", {})


async def test_the_health_check_tells_a_gateway_from_none(serve):
    url, _ = await serve({"big": says("Canberra")}, server={"api_keys": ["one"]})
    _, *arguments = json.loads(re.search(r"(?m)^HEALTHCHECK .* CMD (.*)", DOCKERFILE)[1])

    async def check(port):
        variables = os.environ | {"MESHGATE_SERVER__PORT": str(port)}
        return await (await asyncio.create_subprocess_exec(sys.executable, *arguments, env=variables)).wait()

    assert [await check(urlsplit(url).port), await check(free_port())] == [0, 1]


@pytest.mark.parametrize("missing", KEYS)
def test_compose_refuses_a_missing_or_empty_key(compose, missing):
    for given in ({name: KEYS[name] for name in KEYS.keys() - {missing}}, KEYS | {missing: ""}):
        done = compose(given)
        assert done.returncode != 0
        assert f"required variable {missing}" in done.stderr


def test_compose_gives_the_gateway_a_config_that_loads_and_time_to_drain(compose, settings_in_image):
    gateway = json.loads(compose(KEYS | {"BIG_KEY": "four"}).stdout)["services"]["gateway"]
    variables = gateway["environment"]
    assert (variables["BIG_KEY"], variables["GRAFANA_PASSWORD"]) == ("four", "")
    server = settings_in_image(DEPLOY / "config.toml", variables).server
    assert (server.api_keys, server.admin_keys) == (["one", "two"], [])
    assert server.port == gateway["ports"][0]["target"]
    assert int(gateway["stop_grace_period"].removesuffix("s")) > server.shutdown_grace + 2


def test_compose_publishes_on_loopback_and_mounts_files_that_exist(compose):
    services = json.loads(compose(KEYS).stdout)["services"].values()
    assert {port["host_ip"] for each in services for port in each["ports"]} == {"127.0.0.1"}
    binds = [mount["source"] for each in services for mount in each["volumes"] if mount["type"] == "bind"]
    assert {os.access(source, os.R_OK) for source in binds} == {True}


def test_the_pod_has_a_config_that_loads_and_time_to_drain(cluster, settings_in_image, tmp_path):
    pod = pod_of(cluster, "meshgate")["spec"]
    (container,) = pod["containers"]
    config = tmp_path / "config.toml"
    config.write_text(cluster["ConfigMap", pod["volumes"][0]["configMap"]["name"]]["data"]["config.toml"])
    # What Kubernetes adds for the Services, should an overlay turn service links on.
    variables = {"MESHGATE_PORT": "tcp://127.0.0.1:8400", "MESHGATE_VALKEY_SERVICE_HOST": "127.0.0.1"}
    for each in container["env"]:
        value = each.get("value") or f"secret-{each['valueFrom']['secretKeyRef']['key']}"
        variables[each["name"]] = re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], value)

    settings = settings_in_image(config, variables)
    server, journal = settings.server, urlsplit(settings.journal.url)
    (postgres,) = pod_of(cluster, journal.hostname)["spec"]["containers"]
    given = {each["name"]: each.get("value") or each["valueFrom"] for each in postgres["env"]}
    assert (journal.username, journal.path) == (given["POSTGRES_USER"], f"/{given['POSTGRES_DB']}")
    assert variables["PGPASSWORD"] == f"secret-{given['POSTGRES_PASSWORD']['secretKeyRef']['key']}"
    assert journal.port == cluster["Service", journal.hostname]["spec"]["ports"][0]["port"]
    assert int(container["resources"]["limits"]["memory"].removesuffix("Mi")) > server.max_memory_mb + 300
    assert (server.api_keys, server.admin_keys) == (["secret-api-keys"], ["secret-admin-keys"])
    assert server.port == container["ports"][0]["containerPort"]
    redis = urlsplit(server.redis_url)
    assert redis.password == "secret-valkey-password"
    assert redis.port == cluster["Service", redis.hostname]["spec"]["ports"][0]["port"]
    pre_stop_s = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pre_stop_s + server.shutdown_grace + 2


def test_each_selector_picks_the_pods_of_its_name(cluster):
    selectors = [
        (name, each["spec"]["selector"])
        for (_, name), each in cluster.items()
        if "selector" in each.get("spec", ())
    ]
    assert len(selectors) == 7
    for name, selector in selectors:
        assert selector.get("matchLabels", selector) == pod_of(cluster, name)["metadata"]["labels"]


async def test_the_probes_need_no_key(cluster, start):
    gateway = await start({"big": says("Canberra")}, server={"api_keys": ["one"]})
    (container,) = pod_of(cluster, "meshgate")["spec"]["containers"]
    paths = [container[f"{kind}Probe"]["httpGet"]["path"] for kind in ("startup", "liveness", "readiness")]
    assert [(await gateway.get(path, host="pod.test:8400")).status for path in paths] == [200] * 3
