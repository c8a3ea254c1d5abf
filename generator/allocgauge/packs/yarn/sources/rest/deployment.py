"""The files that run the exporter, and scrape it."""

import json

from allocgauge.packs.yarn.settings import Export, YarnConfig, YarnPrometheus

_EVERY_INTERFACE = ("0.0.0.0", "[::]")


def address_to_scrape(export: Export) -> str:
    host, _, port = export.listen.rpartition(":")
    return f"localhost:{port}" if host in _EVERY_INTERFACE else export.listen


def files(config: YarnConfig) -> dict[str, object]:
    settings = config.yarn
    scraped = config.uses(settings, "prometheus") and settings.prometheus.exporter == "rest"
    by_path: dict[str, object] = {}
    if scraped or (config.uses(settings, "datadog") and settings.datadog.source == "rest"):
        by_path["collectors/yarn/allocgauge-export.service"] = _systemd_unit(settings.export)
    if scraped:
        by_path["collectors/yarn/scrape.yaml"] = _scrape_jobs(config)
    return by_path


def _systemd_unit(export: Export) -> str:
    options = [f"--resourcemanager {url}" for url in export.resourcemanagers] + [f"--listen {export.listen}"]
    options += [f"--ca-file {export.ca_file}"] if export.ca_file else []
    options += ["--kerberos"] if export.kerberos else []
    keytab = "Environment=KRB5_CLIENT_KTNAME=/etc/allocgauge/export.keytab KRB5CCNAME=MEMORY:\n"
    return f"""\
# Run one for each cluster. It needs the user allocgauge, and the command in /usr/local/bin or /usr/bin.
[Unit]
Description=allocgauge's exporter for YARN
Wants=network-online.target
After=network-online.target

[Service]
User=allocgauge
# For basic auth, put RESOURCEMANAGER_USER and RESOURCEMANAGER_PASSWORD here.
EnvironmentFile=-/etc/allocgauge/export.env
{keytab * export.kerberos}ExecStart=/usr/bin/env allocgauge export {" ".join(options)}
Restart=on-failure
RestartSec=5
# The exporter writes no file. Keep the CA file and the keytab out of /home, /root and /tmp, which it cannot see.
ProtectSystem=strict
ProtectHome=true
PrivateTmp=true
PrivateDevices=true
ProtectClock=true
ProtectControlGroups=true
ProtectHostname=true
ProtectKernelLogs=true
ProtectKernelModules=true
ProtectKernelTunables=true
ProtectProc=invisible
NoNewPrivileges=true
CapabilityBoundingSet=
LockPersonality=true
RestrictNamespaces=true
RestrictRealtime=true
RestrictSUIDSGID=true
# Name lookups and Kerberos use AF_UNIX and AF_NETLINK.
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
"""


def _target_labels(settings: YarnPrometheus) -> dict[str, str]:
    """The labels that the config's queries look for."""
    labels = {matcher.label: matcher.value for matcher in settings.matchers if matcher.op == "=" and matcher.value}
    if label := settings.named_cluster_label:
        labels.setdefault(label, next(iter(settings.expected_clusters), "yarn"))
    return labels


def _nodemanagers_job(settings: YarnPrometheus) -> str:
    path, example = ("/prom", "node1:8042") if settings.exporter == "builtin" else ("/metrics", "node1:9406")
    return f"""\
  # Leave this job out if you already scrape the NodeManagers.
  - job_name: "yarn-nodemanagers"
    metrics_path: {path}
    static_configs:
      - targets: []  # list each by the host name that YARN has for it, as in {example}
        labels: {json.dumps(_target_labels(settings), ensure_ascii=False)}
"""


def _scrape_jobs(config: YarnConfig) -> str:
    exporter, *nodemanagers = config.yarn.prometheus.model_copy(update={"sources": ()}).each_source
    labels = _target_labels(exporter)
    job = labels.pop("job", "yarn-rest")
    return f"""\
# For prometheus.yml. List one exporter for each cluster, with that cluster's labels.
scrape_configs:
  - job_name: {json.dumps(job, ensure_ascii=False)}
    static_configs:
      - targets: [{json.dumps(address_to_scrape(config.yarn.export))}]
        labels: {json.dumps(labels, ensure_ascii=False)}
{"".join(map(_nodemanagers_job, nodemanagers))}"""
