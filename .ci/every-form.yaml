# What the committed pack leaves out, for the check against the vendors' schemas.
recording_rules: true
links: {runbooks: "https://git.example/runbooks"}
nomad: {ui: "https://nomad.example", datadog: {dashboard_id: abc-def-ghi}}
yarn:
  ui: http://rm.example:8088
  prometheus: {kind: {scheduler: capacity, calculator: dominant, capacities: relative, release: current}}
  datadog: {source: openmetrics}
teams:
  payments: {match: {namespace: pay-*, queue: root.pay}, notify: ["@slack-payments"]}
alerts:
  JobMemoryHigh:
    signal: nomad.memory.of_reservation
    thresholds: {critical: 120}
    annotations: {owner: platform}
  NomadMemoryNearLimit:
    overrides:
      - {namespace: batch, thresholds: {critical: 99}}
      - {job: web-*, task: envoy, enabled: false}
delivery:
  forms: [provisioning, sidecar, grafana-operator, prometheus-operator, datadog-operator, terraform, mixin, mimir]
