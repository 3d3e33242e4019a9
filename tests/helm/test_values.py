"""What the chart makes of its values, and which it refuses. No cluster is needed."""

import re
import shutil

import pytest
import yaml

from harness import run_freshberg
from helm.chart import CHART, container_of, render, run_helm, values_with
from helm.cluster import Refused

KEY = "{secret: s, key: k}"
CLIENT = "11111111-2222-3333-4444-555555555555"
ROLE = "arn:aws:iam::111122223333:role/freshberg"
ACCOUNT = "freshberg@acme.iam.gserviceaccount.com"

# No message may repeat `hunter2`.
BAD_VALUES = [
    ("image: {repository: ''}", "image.repository is required: no image is published"),
    ("image: {repository: 'example.com/freshberg:1'}", "image.repository.*does not match"),
    ("image: {tag: latest}", "image.tag cannot be latest"),
    ("replica: 3", "replica.* not allowed"),
    ("ingress: {enable: true}", "ingress.*enable.* not allowed"),
    ("ingress: {enabled: true}", "ingress.host is required"),
    ("shutdown: {graceSeconds: 10}", "graceSeconds.*25"),
    ("podSecurityContext: {runAsUser: 0}", "runAsUser.*1"),
    ("podLabels: {app.kubernetes.io/name: x}", "podLabels cannot change app.kubernetes.io/name"),
    ("database: {secret: ''}", "database.secret is required"),
    ("database: {url: 'postgresql://u:hunter2@db'}", "database.*url.* not allowed"),
    ("auth: {adminSecret: {secret: ''}}", "auth.adminSecret.secret is required"),
    ("warehouse: ''", "warehouse is required"),
    ("warehouse: /srv/lake", "warehouse must be an s3://.*a local folder"),
    ("settings: {warehouse: /srv/lake}", "settings.warehouse is the chart's.*value warehouse"),
    ("settings: {allow-location: ['s3://a', 'file:///b']}", "settings.allow-location must be"),
    ("settings: {cache-sise: 1GiB}", "settings.cache-sise is not a flag"),
    ("settings: {admin-secret: hunter2}", "use the value auth.adminSecret"),
    ("settings: {trino-password: hunter2}", "settings.trino-password is a secret"),
    ("settings: {trino-token: {configMap: c, key: k}}", "settings.trino-token is a secret"),
    ("settings: {trino-url: 'https://u:hunter2@trino'}", "trino-url is a URL with a password"),
    ("settings: {oidc-ca-file: {key: k}}", "oidc-ca-file needs either secret or configMap"),
    ("warehouses: {dev: {warehouse: lake}}", "warehouses.dev.warehouse must be an s3://"),
    ("warehouses: {dev: {s3-region: x}}", "warehouses.dev needs either warehouse or follow"),
    ("warehouses: {dev: {log-level: warn}}", "dev.log-level is not a setting of a warehouse"),
    ("warehouses: {dev: {follow-token: hunter2}}", "warehouses.dev.follow-token is a secret"),
    ("warehouses: {default: {warehouse: 's3://a'}}", "warehouses.default: a name has"),
    ("env: {AWS_SECRET_ACCESS_KEY: hunter2}", "env.AWS_SECRET_ACCESS_KEY is a secret"),
    ("env: {FRESHBERG_WAREHOUSE: /srv/lake}", "FRESHBERG_WAREHOUSE is a flag; use the value wareh"),
    (f"env: {{GOOGLE_APPLICATION_CREDENTIALS: /a}}\ngoogle: {{key: {KEY}}}", "is already set"),
    (f"aws: {{accessKeyId: {KEY}}}", "aws.accessKeyId and aws.secretAccessKey go together"),
    (f"google: {{serviceAccount: {ACCOUNT}, key: {KEY}}}", "serviceAccount would go unused"),
    ("azure: {clientSecret: hunter2}", "clientSecret.*object"),
    (f"azure: {{clientSecret: {KEY}}}", "azure.clientSecret needs azure.clientId and"),
    (
        f"aws: {{roleArn: '{ROLE}'}}\nserviceAccount: {{create: false, name: lake}}",
        "cannot annotate the account with eks.amazonaws.com/role-arn",
    ),
    ("serviceMonitor: {enabled: true}", "client.secret is required, since /metrics needs a token"),
]


def variables(objects):
    return {
        variable["name"]: variable.get("value") or variable["valueFrom"]["secretKeyRef"]
        for variable in container_of(objects["Deployment"])["env"]
        if variable["name"] != "FRESHBERG_DATABASE_FILE"
    }


def config(objects):
    return yaml.safe_load(objects["ConfigMap"]["data"]["freshberg.yaml"])


@pytest.mark.parametrize(("values", "cause"), BAD_VALUES, ids=[values for values, _ in BAD_VALUES])
def test_bad_values_are_refused_with_their_cause(tools, values, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        render(tools, yaml.safe_load(values))
    assert "hunter2" not in str(refusal.value)


def test_the_defaults_are_safe(tools):
    objects = render(tools, name="lake")
    deployment = objects["Deployment"]
    spec, container = deployment["spec"], container_of(deployment)
    pod, startup = spec["template"]["spec"], container["startupProbe"]
    assert deployment["metadata"]["name"] == "lake-freshberg"
    assert "Secret" not in objects and "allow-anonymous" not in config(objects)
    assert "--listen=0.0.0.0:8181" in container["args"]
    assert spec["strategy"] == {"type": "Recreate"}
    assert not pod["enableServiceLinks"] and not pod["automountServiceAccountToken"]
    start_seconds = startup["periodSeconds"] * startup["failureThreshold"]
    assert 3600 <= start_seconds < spec["progressDeadlineSeconds"]
    delay_seconds = container["lifecycle"]["preStop"]["sleep"]["seconds"]
    assert pod["terminationGracePeriodSeconds"] > delay_seconds + 20


@pytest.mark.parametrize(
    ("text", "annotations", "expected_variables"),
    [
        ("roleArn", {"eks.amazonaws.com/role-arn": ROLE}, {}),
        ("gserviceaccount", {"iam.gke.io/gcp-service-account": ACCOUNT}, {}),
        ("abfss", {"azure.workload.identity/client-id": CLIENT}, {}),
        (
            "key.json",
            {},
            {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/freshberg/secret/google/key.json"},
        ),
        (
            "clientSecret",
            {},
            {
                "AZURE_TENANT_ID": "acme.onmicrosoft.com",
                "AZURE_CLIENT_ID": CLIENT,
                "AZURE_CLIENT_SECRET": {"name": "azure", "key": "secret"},
            },
        ),
    ],
)
def test_each_cloud_gets_what_it_looks_for(tools, text, annotations, expected_variables):
    objects = render(tools, values_with(text))
    account = objects["ServiceAccount"]["metadata"]
    template = objects["Deployment"]["spec"]["template"]
    assert template["spec"]["serviceAccountName"] == account["name"]
    assert account.get("annotations", {}) == annotations
    assert variables(objects) == expected_variables
    label = template["metadata"]["labels"].get("azure.workload.identity/use")
    assert label == ("true" if text == "abfss" else None)


def test_settings_reach_the_file_with_secrets_as_paths(tools):
    azure = "abfss://lake@acme.dfs.core.windows.net/warehouse"
    values = values_with("ingress") | {
        "warehouse": "gs://lake/warehouse",
        "settings": {"s3-region": None, "sign-requests": True},
        "warehouses": {
            "old": None,
            "eu": {"warehouse": azure} | values_with("azure-account-key")["settings"],
        },
    }
    assert config(render(tools, values)) == {
        "warehouse": "gs://lake/warehouse",
        "admin-secret-file": "/etc/freshberg/secret/freshberg/admin-secret",
        "public-url": "https://catalog.example.com",
        "sign-requests": True,
        "warehouses": {
            "eu": {
                "warehouse": azure,
                "azure-account-key-file": "/etc/freshberg/secret/azure/account-key",
            }
        },
    }


def test_only_a_change_that_the_servers_need_replaces_them(tools):
    def template_after(values):
        return render(tools, values)["Deployment"]["spec"]["template"]

    first = template_after({})
    assert template_after({"replicas": 3} | values_with("prometheusRule")) == first
    assert template_after({"settings": {"log-level": "debug"}}) != first
    assert template_after(values_with("roleArn")) != first


def test_the_chart_knows_the_programs_version_and_every_flag():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert run_freshberg("--version").stdout.split()[1] == chart["appVersion"]
    listed = yaml.safe_load((CHART / "flags.yaml").read_text())
    flags = set(re.findall(r"^  --([\w-]+)", run_freshberg("serve", "--help").stdout, re.MULTILINE))
    secrets = {flag for flag in flags if f"{flag}-file" in flags}
    flags -= {f"{flag}-file" for flag in secrets}
    remedy = "add them to deploy/helm/flags.yaml"
    assert not secrets - set(listed["secret"]), remedy
    assert not flags - {*listed["server"], *listed["warehouse"], *listed["chart"]}, remedy


def test_a_package_passes_lint_and_has_the_rules(tools, tmp_path):
    tools.run("helm", "package", CHART, "--destination", tmp_path)
    [package] = map(str, tmp_path.glob("*.tgz"))
    values = values_with("prometheusRule")
    run_helm(tools, "lint", "--strict", package, values=values)
    assert "FreshbergTableStale" in run_helm(tools, "template", package, values=values)


def test_a_checkout_without_symbolic_links_does_not_install_empty_rules(tools, tmp_path):
    copy = shutil.copytree(CHART, tmp_path / "chart")
    (copy / "alerts.yaml").write_text("../alerts.yaml")
    with pytest.raises(Refused, match=r"alerts\.yaml has no rules"):
        run_helm(tools, "template", str(copy), values=values_with("prometheusRule"))
