"""The Helm chart, installed on a real Kubernetes API server with its controllers. There is no node, so no pod runs."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

from tests.servers import free_port, wait_for

CHART = Path(__file__).parents[1] / "deploy/helm/differentia"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl", "helm")
VALUES = {
    "default": "insecure=false",
    "mutual-tls": "tls.clientCaSecretName=clients,tokens.secretName=,migration.secretName=owner,"
    "database.caSecretName=authority,http.enabled=true",
    "mesh": "insecure=true,tls.secretName=,tokens.secretName=,autoscaling.enabled=false,migration.enabled=false",
}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not all(map(shutil.which, PROGRAMS)), reason="Kubernetes is not installed; .ci/run does that"),
]


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "KUBECONFIG": str(folder / "config"), "NO_PROXY": "127.0.0.1"}

    def attempt(self, *command, text=None):
        return subprocess.run(command, env=self.environment, input=text, capture_output=True, text=True)

    def run(self, *command, text=None):
        done = self.attempt(*command, text=text)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, stack, *command):
        log = stack.enter_context((self.folder / f"{command[0]}.log").open("a"))
        process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def pods(self, namespace, component):
        selector = f"app.kubernetes.io/component={component}"
        listing = self.run("kubectl", "get", "pods", "-n", namespace, "-l", selector, "-o", "json")
        return json.loads(listing)["items"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "server.pem")
    issued.private_key_pem.write_to_path(folder / "server.key")
    (folder / "tokens.csv").write_text("admin-token,admin,admin,system:masters\n")
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port = free_port()

    cluster = Cluster(folder)
    for setting in (
        ("set-cluster", "here", f"--server=https://127.0.0.1:{port}", f"--certificate-authority={folder}/ca.pem"),
        ("set-credentials", "admin", "--token=admin-token"),
        ("set-context", "here", "--cluster=here", "--user=admin"),
        ("use-context", "here"),
    ):
        cluster.run("kubectl", "config", *setting)
    with ExitStack() as stack:
        urls = [f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}"]
        cluster.start(stack, "etcd", *urls)
        cluster.start(
            stack,
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--tls-cert-file=server.pem",
            "--tls-private-key-file=server.key",
            "--token-auth-file=tokens.csv",
            "--service-account-issuer=https://127.0.0.1",
            "--service-account-key-file=server.key",
            "--service-account-signing-key-file=server.key",
            "--service-cluster-ip-range=10.0.0.0/24",
        )
        wait_for(lambda: cluster.attempt("kubectl", "get", "--raw", "/readyz").returncode == 0)
        controllers = "--controllers=deployment,replicaset,job,serviceaccount"
        settings = ["--kubeconfig=config", "--secure-port=0", "--leader-elect=false"]
        cluster.start(stack, "kube-controller-manager", controllers, *settings)
        yield cluster


def finish_migration(cluster, namespace):
    """Do what a node would: report that the hook's pod has ended well."""

    def waiting():
        return [pod for pod in cluster.pods(namespace, "migration") if pod["status"]["phase"] == "Pending"]

    wait_for(waiting)
    (pod,) = waiting()
    assert pod["spec"]["containers"][0]["args"] == ["migrate"]
    patch = ["--subresource=status", "--type=merge", "--patch", '{"status": {"phase": "Succeeded"}}']
    cluster.run("kubectl", "patch", "pod", pod["metadata"]["name"], "-n", namespace, *patch)


@pytest.mark.parametrize("namespace", VALUES)
def test_it_installs_and_upgrades_where_only_restricted_pods_are_admitted(cluster, namespace):
    values = VALUES[namespace]
    namespace = f"clinic-{namespace}"
    cluster.run("kubectl", "create", "namespace", namespace)
    cluster.run("kubectl", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    release = ["differentia", str(CHART), "-n", namespace, "--set", f"image.repository=differentia,{values}"]
    manifests = cluster.run("helm", "template", *release)
    cluster.run("kubectl", "apply", "-n", namespace, "--dry-run=server", "--validate=strict", "-f-", text=manifests)

    def images():
        return {pod["spec"]["containers"][0]["image"] for pod in cluster.pods(namespace, "server")}

    for action, tag in (("install", "old"), ("upgrade", "new")):
        image = f"differentia:{tag}"
        with ExitStack() as stack:
            helm = cluster.start(stack, "helm", action, *release, "--set", f"image.tag={tag}")
            if "migration.enabled=false" not in values:
                wait_for(lambda: cluster.run("kubectl", "get", "jobs", "-n", namespace))
                assert image not in images()  # no server starts before the migration has ended
                finish_migration(cluster, namespace)
            assert helm.wait(60) == 0, (cluster.folder / "helm.log").read_text()
        wait_for(lambda image=image: image in images())
    cluster.run("helm", "uninstall", "differentia", "-n", namespace)
