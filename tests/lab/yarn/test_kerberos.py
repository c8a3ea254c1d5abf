"""SPNEGO with a real KDC, to a real ResourceManager that has its access lists on."""

import subprocess
import sys

from tests.lab.yarn.cluster import Cluster, yarn_cluster
from tests.lab.yarn.kdc import REALM, kdc
from tests.lab.yarn.plan import App, Plan
from tests.support.yarn_exporter import values


def test_the_exporter_logs_in_with_a_keytab(tmp_path, monkeypatch):
    settings = {
        "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
        "hadoop.http.authentication.kerberos.keytab": tmp_path / "HTTP.keytab",
        "hadoop.http.authentication.kerberos.name.rules": "DEFAULT",
        "yarn.resourcemanager.webapp.delegation-token-auth-filter.enabled": "false",
        "yarn.acl.enable": "true",
        "yarn.admin.acl": "monitor",
    }
    plan = Plan(settings=settings, root_settings={"acl_administer_queue": "monitor"})
    # The lab's own client has no ticket, so the exporter is what tells when the cluster is ready.
    monkeypatch.setattr(Cluster, "rest", lambda *_: True)
    monkeypatch.setattr(Cluster, "node", lambda *_: True)
    flags = [f"-Djava.security.krb5.conf={tmp_path}/krb5.conf"]
    with (
        kdc(tmp_path, "HTTP/localhost", "monitor", "guest") as env,
        yarn_cluster(tmp_path / "yarn", plan, agents={}, flags=lambda daemon: flags) as cluster,
    ):
        [url] = (url.replace("127.0.0.1", "localhost") for url in cluster.urls)

        def export(*options, keytab="none"):
            tickets = {"KRB5_CLIENT_KTNAME": f"{tmp_path}/{keytab}.keytab", "KRB5CCNAME": "MEMORY:"}
            command = [sys.executable, "-m", "allocgauge", "export", "--once", "--resourcemanager", url, *options]
            return subprocess.run(command, env=env | tickets, capture_output=True, text=True)

        def vcores(keytab):
            page = export("--kerberos", keytab=keytab).stdout
            return values(page, "yarn_queue_used_resources", "queue", resource="vcores").get("root.a")

        cluster.wait("a page through SPNEGO", lambda: vcores("monitor") == 0)
        cluster.submit(App("root.a", 3, 2))
        cluster.wait("6 vcores", lambda: vcores("monitor") == 6)

        for keytab, known in ("monitor", 1), ("guest", 0):
            assert values(export("--kerberos", keytab=keytab).stdout, "yarn_exporter_applications_known") == {(): known}
        for refused, says in (export(), "HTTP 401"), (export("--kerberos"), "no Kerberos ticket for HTTP/localhost"):
            assert (refused.returncode, values(refused.stdout, "yarn_exporter_failure", "reason")["credentials"]) == (
                3,
                1,
            )
            assert says in refused.stderr
