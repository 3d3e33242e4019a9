"""The installed Deployment's command, variables and files, run as a plain process."""

from urllib.parse import urlsplit

import pyarrow
import pytest

from harness import free_port, run_freshberg
from harness.access import SignedIn
from helm.chart import values_with
from helm.cluster import make_certificate
from helm.pod import PodProcess

ADMIN_SECRET = "an admin secret with $(HOME), $$ and ${HOME}"
PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


@pytest.fixture
def install(release, minio, tmp_path):
    """Gives the process of a release on MinIO, not yet started."""
    processes = []

    def install(database, values):
        secrets = {"database-url": f"{database}\n", "admin-secret": f"{ADMIN_SECRET}\n"}
        release.add_secret("freshberg", secrets)
        release.add_secret("s3", {"id": minio.access_key, "secret": minio.secret_key})
        store = {"s3-endpoint": minio.endpoint, "s3-region": minio.region}
        own = {
            "warehouse": f"s3://{minio.new_bucket()}/warehouse",
            "settings": store | values.get("settings", {}),
            "listen": {"address": "127.0.0.1", "port": free_port()},
        }
        release.apply(values_with("accessKeyId") | values | own)
        processes.append(PodProcess(release, tmp_path))
        return processes[-1]

    yield install
    for process in processes:
        process.print_log()


def write_and_read(catalog):
    rows = pyarrow.table({"id": [1, 2, 3]})
    catalog.create_namespace("sales")
    catalog.create_table("sales.orders", rows.schema).append(rows)
    table = catalog.load_table("sales.orders")
    assert table.scan().to_arrow() == rows
    return table


def scrape(release, server):
    """As Prometheus would, from what the ServiceMonitor says."""
    [endpoint] = release.get("ServiceMonitor")["spec"]["endpoints"]
    oauth = endpoint["oauth2"]
    references = oauth["clientId"]["secret"], oauth["clientSecret"]
    client = tuple(release.read("Secret", key["name"])[key["key"]] for key in references)
    url = urlsplit(oauth["tokenUrl"])
    [port] = release.get("Service")["spec"]["ports"]
    assert url.netloc == f"freshberg.{release.namespace}.svc:{port['port']}"
    assert url.scheme == endpoint["scheme"] == urlsplit(server.url).scheme
    assert server.rest.send("GET", endpoint["path"]).status_code == 401
    form = {"grant_type": "client_credentials"}
    token = server.rest.call("POST", url.path, data=form, auth=client)["access_token"]
    return server.rest.send("GET", endpoint["path"], headers={"Authorization": f"Bearer {token}"})


def test_the_deployment_serves_tables_in_two_warehouses(install, release, postgres, minio):
    prod_root = f"s3://{minio.new_bucket()}/prod"
    prod = values_with("prod-keys")["warehouses"]["prod"]
    prod |= {"warehouse": prod_root, "s3-endpoint": minio.endpoint, "s3-region": minio.region}
    release.add_secret("prod-keys", {"id": minio.access_key, "secret": minio.secret_key})
    values = values_with("prometheusRule") | {
        "warehouses": {"prod": prod},
        "settings": {"max-body-size": 2000000, "request-price": 0.004, "oidc-id-tokens": False},
        "env": {"A": "a", "B": "$(A) and $$"},
    }
    server = install(postgres.new_database(), values)
    assert server.env["B"] == "$(A) and $$"
    files = set(server.root.rglob("*"))

    with server:
        assert [server.probe(name).status_code for name in PROBES] == [200, 200, 200]
        server.rest.error("GET", "/v1/namespaces", 401)
        properties = minio.catalog_properties | {"credential": f"admin:{ADMIN_SECRET}"}
        properties["oauth2-server-uri"] = f"{server.url}/v1/oauth/tokens"
        assert write_and_read(server.catalog(properties)).location().startswith("s3://bucket-")
        in_prod = write_and_read(server.catalog(properties | {"warehouse": "prod"}))
        assert in_prod.location().startswith(prod_root)

        client = SignedIn(server.url, secret=ADMIN_SECRET).new_client("monitor")
        keys = {"client-id": client.name, "client-secret": client.secret}
        release.add_secret("freshberg-prometheus", keys)
        series = scrape(release, server).text
        assert "freshberg_database_up 1" in series and 'table="prod.sales.orders"' in series

    assert set(server.root.rglob("*")) == files, "the root file system is read-only"
    backup = run_freshberg("backup", server.root / "tmp/catalog.backup", env=server.env)
    assert backup.returncode == 0, backup.stderr
    assert "level=warn" not in server.log and "level=error" not in server.log
    seen = server.log + server.output
    seen += release.cluster.tools.run("helm", "get", "all", "-n", release.namespace, "freshberg")
    assert ADMIN_SECRET not in seen and minio.secret_key not in seen


def test_under_tls_a_lost_database_fails_readiness_and_not_liveness(
    install, release, private_postgres, tmp_path
):
    certificate, key = make_certificate(tmp_path)
    release.add_secret(
        "freshberg-tls", {file.name: file.read_text() for file in (certificate, key)}
    )
    server = install(private_postgres.url(), values_with("freshberg-tls"))
    server.authority = certificate
    with server:
        assert server.url.startswith("https:")
        assert [server.probe(name).status_code for name in PROBES] == [200, 200, 200]
        private_postgres.stop()
        assert [server.probe(name).status_code for name in PROBES] == [200, 200, 503]


def test_without_authentication_it_answers_for_its_own_names_only(install, release, postgres):
    values = {"auth": {"enabled": False}, "settings": {"allow-host": "lake.example.com"}}
    with install(postgres.new_database(), values | values_with("ingress")) as server:

        def status(host):
            return server.rest.send("GET", "/v1/namespaces", headers={"Host": host}).status_code

        service = f"freshberg.{release.namespace}"
        for suffix in ("", ".svc", ".svc.cluster.local"):
            assert status(f"{service}{suffix}:8181") == 200
        for host in ("freshberg:8181", "catalog.example.com", "lake.example.com"):
            assert status(host) == 200
        assert status("other.example.com") == 403
