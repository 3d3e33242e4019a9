"""Where the keys to Google and Azure come from, and what those that are vended allow."""

import json
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, quote

import pytest

from harness import RawTable, namespace_path, wait_until
from harness.access import ADMIN_SECRET, SignedIn
from harness.clouds import azure, google
from harness.clouds.stores import AzureStore, GoogleStore, S3Store, start_store
from harness.following import caught_up
from harness.manifests import File, ManifestTable
from harness.mocks import MockServer
from harness.storage import SCHEMA, config_file, create_table, failed_start
from harness.vending import ASK, bucket_and_key

HOST = f"{azure.ACCOUNT}.dfs.core.windows.net"


@pytest.fixture
def gcs(tmp_path):
    with start_store("google", tmp_path) as running:
        yield running


@pytest.fixture
def adls(tmp_path):
    with start_store("azure-hierarchical", tmp_path) as running:
        yield running


@pytest.fixture(params=["gcs", "adls"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def on(new_server, tmp_path):
    def make(store, *flags, env=None):
        env = {"HOME": str(tmp_path), **(store.environment if env is None else env)}
        warehouse = f"{store.new_bucket()}/lake"
        return new_server(*store.flags(), "--log-level=debug", *flags, warehouse=warehouse, env=env)

    return make


def metadata_service_at(url):
    for_google = {"NO_GCE_CHECK": "false", "GCE_METADATA_HOST": url.removeprefix("http://")}
    return for_google | {
        "AZURE_TOKEN_CREDENTIALS": "prod",
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": url,
    }


def google_source(name, mock, folder):
    """Gives the variables."""
    (folder / "subject").write_text(f"{mock.subject_token}\n")
    (folder / "subject.json").write_text(json.dumps({"id": mock.subject_token}))
    user = {"type": "authorized_user", "client_id": "c", "token_uri": f"{mock.url}/token"}
    user |= dict.fromkeys(["client_secret", "refresh_token"], google.SECRET)
    federated = {"type": "external_account", "audience": "//iam", "subject_token_type": "jwt"}
    federated |= {"token_url": f"{mock.url}/v1/token"}
    as_other = {"service_account_impersonation_url": f"{mock.url}/v1/a@b:generateAccessToken"}
    wrapped = {"type": "json", "subject_token_field_name": "id"}
    files = {
        "key": mock.service_account_key(),
        "gcloud": user,
        "federation": federated | {"credential_source": {"file": f"{folder}/subject"}},
        "federation as another": federated
        | as_other
        | {"credential_source": {"file": f"{folder}/subject.json", "format": wrapped}},
        "impersonation": {"type": "impersonated_service_account", "source_credentials": user}
        | as_other,
    }
    if name == "metadata server":
        return metadata_service_at(mock.url)
    file = folder / ".config/gcloud/application_default_credentials.json"
    file.parent.mkdir(parents=True)
    # As Notepad saves it.
    file.write_text(json.dumps(files[name], indent=2), "utf-8-sig", newline="\r\n")
    return {} if name == "gcloud" else {"GOOGLE_APPLICATION_CREDENTIALS": str(file)}


def outlasts_revocation(server, mock):
    with server:
        create_table(server)
        for token in set(mock.tokens) - {google.OWNER_TOKEN}:
            del mock.tokens[token]
        create_table(server)
        assert "never-shown" not in server.log and "PRIVATE KEY" not in server.log


@pytest.mark.parametrize(
    "name",
    ["key", "gcloud", "federation", "federation as another", "impersonation", "metadata server"],
)
def test_each_of_googles_sources_gives_tokens(on, gcs, tmp_path, name):
    outlasts_revocation(on(gcs, env=google_source(name, gcs.mock, tmp_path)), gcs.mock)


@pytest.mark.parametrize("name", ["flags", "workload", "machine", "app service"])
def test_each_of_azures_sources_gives_tokens(on, adls, tmp_path, name):
    mock = adls.mock
    (tmp_path / "assertion").write_text(f"{mock.assertion}\n")
    entra = {"AZURE_AUTHORITY_HOST": f"{mock.url}/", "AZURE_TENANT_ID": azure.TENANT}
    env = {
        "flags": entra | {"AZURE_CLIENT_ID": "another", "AZURE_CLIENT_SECRET": "another's"},
        "workload": entra
        | {"AZURE_CLIENT_ID": azure.CLIENT, "AZURE_FEDERATED_TOKEN_FILE": f"{tmp_path}/assertion"},
        "machine": metadata_service_at(mock.url),
        "app service": {
            "IDENTITY_ENDPOINT": f"{mock.url}/msi/token",
            "IDENTITY_HEADER": azure.SECRET,
        },
    }[name]
    own = [f"--azure-client-id={azure.CLIENT}", f"--azure-client-secret={azure.SECRET}"]
    outlasts_revocation(on(adls, *(own if name == "flags" else []), env=env), mock)


def test_a_token_is_renewed_before_it_expires(on, store):
    store.mock.token_life_s = 3
    with on(store) as server:
        first = len(store.mock.tokens)
        wait_until(lambda: create_table(server) and len(store.mock.tokens) > first, "a renewal")
        assert "answered 401" not in server.log


def test_the_metadata_service_is_not_asked_when_it_is_turned_off(on, store):
    with MockServer(lambda request: (500, "")) as service:
        hosts = metadata_service_at(service.url)
        assert "found no " in failed_start(on(store, "--no-managed-identity", env=hosts))
        hosts |= {"NO_GCE_CHECK": "True", "AZURE_TOKEN_CREDENTIALS": "dev"}
        assert "found no " in failed_start(on(store, env=hosts))
        assert not service.requests


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"private_key": "never-shown"}, "no RSA key"),
        ({"client_email": "other@example.com"}, "it answered 400: refused"),
        ({"type": "never-shown"}, "must be service_account"),
        ({"token_uri": "http://login.invalid/token"}, "in the clear"),
        ('{"private_key": "never-shown', "not a JSON object"),
    ],
)
def test_a_bad_key_file_is_reported_and_not_quoted(on, gcs, tmp_path, edit, said):
    key = edit if isinstance(edit, str) else json.dumps(gcs.mock.service_account_key() | edit)
    (tmp_path / "bad.json").write_text(key)
    assert said in failed_start(on(gcs, f"--gcs-credentials-file={tmp_path}/bad.json"))


def test_a_key_in_place_of_its_path_is_not_quoted(on, gcs):
    env = {"GOOGLE_APPLICATION_CREDENTIALS": '{"private_key": "never-shown"}'}
    assert "not its content" in failed_start(on(gcs, env=env))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--azure-client-secret=never-shown-2"], "AADSTS7000215"),
        (["--azure-account-key=bmV2ZXI="], "check --azure-account-key"),
        (["--azure-account-key=AccountName=a;AccountKey=never-shown"], "no connection string"),
        (["--azure-endpoint=http://account.invalid"], "in the clear"),
        ([f"--azure-account-key={azure.ACCOUNT_KEY}", "--vend-credentials"], "needs an identity"),
        (["--allow-location=abfss://c@other.dfs.core.windows.net"], "a warehouse each"),
    ],
)
def test_a_wrong_setting_for_azure_is_reported_at_start(on, adls, flags, said):
    assert said in failed_start(on(adls, *flags))


def test_an_issuer_that_quotes_the_secret_is_not_quoted(on, adls):
    with MockServer(lambda request: (400, {"error": f"bad {request.body.decode()}"})) as entra:
        env = adls.environment | {"AZURE_AUTHORITY_HOST": entra.url}
        assert "is not shown" in failed_start(on(adls, env=env))


def test_a_missing_permission_is_named(on, gcs, adls):
    gcs.mock.permissions.remove("create")
    assert "grant roles/storage.objectUser" in failed_start(on(gcs))
    adls.mock.permissions.remove("k")
    assert "Storage Blob Delegator" in failed_start(on(adls, "--vend-credentials"))


def test_keys_that_cannot_be_confined_are_never_vended(on, gcs, adls):
    gcs.mock.enforces_boundaries = False
    assert "could read other files" in failed_start(on(gcs, "--vend-credentials"))
    adls.mock.is_hierarchical = False
    assert "hierarchical namespace" in failed_start(on(adls, "--vend-credentials"))


def abilities(store, config, folder):
    store.put(f"{folder}/probe", b"rows")
    if isinstance(store, GoogleStore):
        bucket, path = bucket_and_key(folder)
        objects, token = f"/storage/v1/b/{bucket}/o", config["gcs.oauth2.token"]
        file = f"{objects}/{quote(f'{path}/probe', safe='')}"
        upload = {"uploadType": "media", "name": f"{path}/new"}
        answers = {
            "get": store.send("GET", f"{file}?alt=media", token),
            "list": store.send("GET", objects, token, params={"prefix": f"{path}/"}),
            "put": store.send("POST", f"/upload{objects}", token, params=upload),
            "delete": store.send("DELETE", file, token),
        }
    else:
        sas = dict(parse_qsl(config[f"adls.sas-token.{HOST}"]))
        container, _, path = AzureStore.path_of(folder).partition("/")
        listing = {"restype": "container", "comp": "list", "prefix": f"{path}/"}
        answers = {
            "get": store.send("GET", f"{container}/{path}/probe", sas),
            "list": store.send("GET", container, sas | listing),
            "put": store.send("PUT", f"{container}/{path}/new", sas),
            "delete": store.send("DELETE", f"{container}/{path}/probe", sas),
        }
    assert all(answer.ok or answer.status_code == 403 for answer in answers.values())
    return {name for name, answer in answers.items() if answer.ok}


def test_vended_keys_reach_one_table_as_far_as_the_grant(on, store):
    with on(store, "--vend-credentials", f"--admin-secret={ADMIN_SECRET}") as server:
        assert not [name for name in store.names_in(server.warehouse) if "probe" in name]
        admin = SignedIn(server.url)
        namespace = admin.new_namespace()
        # The quote would end a string of Google's condition.
        folder = f"{server.warehouse}/{namespace}/x') || true || ('é%27+"
        table = RawTable.create(admin, namespace, location=folder)
        for privilege, allowed in [("read", set()), ("write", {"put", "delete"})]:
            client = admin.new_client(privilege, namespace, table.name)
            answer = client.get(table.path, headers=ASK)
            config = answer["config"]
            assert abilities(store, config, folder) == {"get", "list"} | allowed
            assert not abilities(store, config, f"{folder}2")
            assert not abilities(store, config, folder.rpartition("/")[0])
            [path] = [value for name, value in config.items() if "refresh-credentials" in name]
            refreshed = client.get(f"/{path}")["storage-credentials"]
            assert refreshed == answer["storage-credentials"] and refreshed[0]["prefix"] == folder
            [expiry] = {value for name, value in config.items() if "token-expires-at" in name}
            assert int(expiry) / 1000 - time.time() == pytest.approx(3600, abs=120)
        assert "storage-credentials" not in admin.get(table.path)
        assert "never-shown" not in server.log and "sig=" not in server.log


def test_on_azure_no_token_covers_two_directories_or_a_container(on, adls):
    whole = adls.new_bucket()
    with on(adls, "--vend-credentials", f"--allow-location={whole}") as server:
        server.rest.post("/v1/namespaces", {"namespace": ["sales"]})
        split = {"write.data.path": f"{server.warehouse}/sales/elsewhere"}
        for options, said in [
            ({"properties": split}, "2 locations"),
            ({"location": whole}, "whole"),
        ]:
            table = RawTable.create(server.rest, "sales", **options)
            assert said in server.rest.error("GET", table.path, 400, headers=ASK)["message"]


def test_azures_spellings_are_one_place(on, adls):
    with on(adls, "--vend-credentials") as server:
        rest, path = server.rest, f"{namespace_path('sales')}/tables"
        rest.post("/v1/namespaces", {"namespace": ["sales"]})
        folder = f"{server.warehouse}/sales/orders"
        as_wasbs = folder.replace("abfss:", "wasbs:").replace(".dfs.", ".blob.")
        table = RawTable.create(rest, "sales", location=as_wasbs)
        answer = rest.get(table.path, headers=ASK)
        assert answer["metadata-location"].startswith(as_wasbs)
        assert [one["prefix"] for one in answer["storage-credentials"]] == [folder, as_wasbs]
        for alias in [f"{folder}.", f"{folder} /x", f"{server.warehouse}/sales/x\\..\\orders"]:
            rest.error("POST", path, 400, json={"name": "t", "schema": SCHEMA, "location": alias})


@pytest.mark.parametrize("own", [{}, {"FRESHBERG_AZURE_ACCOUNT_KEY": "d3Jvbmc="}])
def test_a_follower_with_no_keys_that_work_reads_with_those_that_are_vended(
    on, store, start_server, tmp_path, own
):
    with on(store, "--vend-credentials") as source:
        source.rest.post("/v1/namespaces", {"namespace": ["sales"]})
        table = ManifestTable.create(source.rest, "sales", {"freshness.event-time-column": "ts"})
        table.write([File(datetime.now(UTC))])
        flags = [f"--follow=prod={source.url}", f"--allow-location={source.warehouse}"]
        follower = start_server(*store.flags(), *flags, env={"HOME": str(tmp_path), **own})
        assert caught_up(follower.rest, table).contract()["as-of"]["evidence"] == "event-time"
        assert "never-shown" not in follower.log and "sig=" not in follower.log


def test_one_server_has_warehouses_on_every_store(start_server, gcs, adls, minio, tmp_path):
    stores = {"amazon": S3Store(minio), "google": gcs, "azure": adls}
    warehouses = {
        name: {"warehouse": f"{store.new_bucket()}/lake", "vend-credentials": True}
        | dict(flag[2:].split("=") for flag in store.flags())
        for name, store in stores.items()
    }
    env = {name: value for store in stores.values() for name, value in store.environment.items()}
    rest = start_server(config_file(tmp_path, **warehouses), env=env).rest
    for (name, store), own in zip(stores.items(), ["s3.", "gcs.", "adls."], strict=True):
        rest.post("/v1/namespaces", {"namespace": [name, "sales"]})
        table = RawTable.create(rest, [name, "sales"])
        table.add_snapshot()
        answer = rest.get(table.path, headers=ASK)
        assert store.get(answer["metadata-location"])
        defaults = rest.get("/v1/config", params={"warehouse": name})["defaults"]
        stores_named = {key.partition(".")[0] + "." for key in [*defaults, *answer["config"]]}
        assert stores_named & {"s3.", "gcs.", "adls."} == {own}
