"""Installs and upgrades on a real API server."""

import re

import pytest
import yaml

from harness import wait_until
from harness.manual import commands_under
from harness.openapi import PROJECT
from helm.chart import FIRST_VALUES, MORE_VALUES, RESTRICTED, container_of, render, values_with
from helm.cluster import Refused

EVERYTHING_ELSE = """
image: {digest: "sha256:%s", pullSecrets: [registry]}
fullnameOverride: catalog
replicas: 3
listen: {address: "[::]", port: 8443}
tls: {secret: tls}
shutdown: {delaySeconds: 0}
disruptionBudget: {maxUnavailable: 50%%}
service: {type: NodePort, port: 443, annotations: {a: "1"}}
ingress: {enabled: true, host: catalog.example.com, annotations: {b: "true"}}
serviceAccount: {name: lake, annotations: {c: d}}
serviceMonitor:
  enabled: true
  client: {secret: client}
  tlsConfig: {ca: {secret: {name: tls, key: ca.crt}}}
podSecurityContext: {runAsUser: 1000650000, runAsGroup: null, fsGroup: null}
podLabels: {team: data}
podAnnotations: {e: f}
priorityClassName: system-cluster-critical
nodeSelector: {iam.gke.io/gke-metadata-server-enabled: "true"}
tolerations: [{key: data, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: rack, labelSelector: &team {matchLabels: {team: data}}}
topologySpreadConstraints:
  - {topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule, labelSelector: *team}
extraVolumes: [{name: ca, configMap: {name: database-ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/database}]
""" % ("0" * 64)


def images(pods):
    return sorted(pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods)


def test_the_manuals_commands_install_two_pods(cluster, tmp_path):
    (tmp_path / "values.yaml").write_text(FIRST_VALUES)
    (tmp_path / "database-url").write_text("postgresql://freshberg@127.0.0.1/freshberg\n")
    (tmp_path / "deploy").symlink_to(PROJECT / "deploy")
    *preparations, install = commands_under("start/kubernetes.md", "Deploying on Kubernetes", 1)
    cluster.tools.run("bash", "-ec", "\n".join(preparations), cwd=tmp_path)
    cluster.patch("", "Namespace", "lake", {"metadata": {"labels": RESTRICTED}})

    assert "http://freshberg.lake.svc:8181" in cluster.tools.run("sh", "-c", install, cwd=tmp_path)

    def budget():
        return cluster.get("lake", "PodDisruptionBudget", "freshberg")["status"]

    wait_until(lambda: budget()["expectedPods"] == 2, "the budget to find the pods")
    assert budget()["desiredHealthy"] == 1
    wait_until(lambda: len(cluster.get("lake", "Pod")) == 2, "two pods")
    service = cluster.get("lake", "Service", "freshberg")["spec"]
    for pod in cluster.get("lake", "Pod"):
        assert service["selector"].items() <= pod["metadata"]["labels"].items()
        assert service["ports"][0]["targetPort"] == pod["spec"]["containers"][0]["ports"][0]["name"]

    cluster.tools.run("helm", "--namespace", "lake", "uninstall", "freshberg")
    assert [secret["metadata"]["name"] for secret in cluster.get("lake", "Secret")] == ["freshberg"]


@pytest.mark.parametrize(
    "values",
    [*MORE_VALUES, EVERYTHING_ELSE],
    ids=lambda text: "-".join(re.findall(r"\w+", text)[:2]),
)
def test_values_install_and_their_pod_is_admitted(release, values):
    release.apply(yaml.safe_load(values))
    [deployment] = release.all("Deployment")
    release.try_pod(deployment["spec"]["template"])


def test_an_install_refuses_a_field_that_kubernetes_does_not_know(release):
    with pytest.raises(Refused, match="operater"):
        release.apply({"tolerations": [{"key": "data", "operater": "Exists"}]})


def test_an_install_refuses_a_field_that_the_operator_does_not_know(release):
    monitor = {"enabled": True, "client": {"secret": "client"}, "tlsConfig": {"caa": {"a": "b"}}}
    with pytest.raises(Refused, match="caa"):
        release.apply({"serviceMonitor": monitor, "tls": {"secret": "tls"}})


def test_the_namespace_refuses_a_pod_that_is_not_restricted(release):
    release.apply()
    deployment = release.get("Deployment")
    context = container_of(deployment)["securityContext"]
    assert context["readOnlyRootFilesystem"]
    del context["capabilities"]
    with pytest.raises(Refused, match=r'violates PodSecurity "restricted.*capabilities'):
        release.try_pod(deployment["spec"]["template"])


def test_the_rules_are_those_of_the_alerts_file_and_watch_the_monitors_job(release, tools):
    values = values_with("prometheusRule")
    release.apply(values)
    alerts = yaml.safe_load((PROJECT / "deploy/alerts.yaml").read_text())
    assert release.get("PrometheusRule")["spec"] == alerts
    monitor = release.get("ServiceMonitor")["spec"]
    labels = release.get("Service")["metadata"]["labels"]
    assert monitor["selector"]["matchLabels"].items() <= labels.items()
    assert monitor["endpoints"][0]["relabelings"][0]["replacement"] == "freshberg"

    values["serviceMonitor"]["job"] = "lake"
    objects = render(tools, values)
    assert set(re.findall(r'job="(\w+)"', str(objects["PrometheusRule"]))) == {"lake"}
    [endpoint] = objects["ServiceMonitor"]["spec"]["endpoints"]
    assert endpoint["relabelings"][0]["replacement"] == "lake"


def test_an_upgrade_starts_no_server_until_every_old_one_is_gone(release):
    # Left over from the last upgrade, and so of no effect on the next.
    rolling = {"upgrade": {"rollTo": "0.2.0"}}
    release.apply(rolling)

    # With no kubelet to wait for, only a finalizer keeps a pod that is told to end.
    def hold(pod, finalizers):
        changes = {"metadata": {"finalizers": finalizers}}
        release.cluster.patch(release.namespace, "Pod", pod["metadata"]["name"], changes)

    slow, _ = release.wait_for_pods(2)
    hold(slow, ["example.com/stopping"])
    assert "stops every server first" in release.apply(rolling | {"image": {"tag": "0.3.0"}})

    def has_seen_the_others_go():
        deployment = release.get("Deployment")
        status = deployment["status"]
        is_current = status["observedGeneration"] == deployment["metadata"]["generation"]
        return is_current and not status.get("replicas")

    wait_until(has_seen_the_others_go, "the controller")
    assert images(release.wait_for_pods(1)) == ["0.2.0"]
    assert len(release.all("ReplicaSet")) == 1

    hold(slow, None)
    wait_until(lambda: images(release.all("Pod")) == ["0.3.0", "0.3.0"], "the new pods")


def test_a_rolling_upgrade_keeps_the_old_servers_until_a_new_one_is_ready(release):
    release.apply()
    release.wait_for_pods(2)
    release.apply(values_with("rollTo"))
    assert images(release.wait_for_pods(3)) == ["0.2.0", "0.2.0", "0.2.1"]
