# The exporter as the source, for the check against the vendors' schemas.
nomad: {enabled: false}
yarn:
  prometheus: {exporter: rest}
  datadog: {source: rest}
