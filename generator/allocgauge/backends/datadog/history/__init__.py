"""The past, from Datadog's rollups. It keeps no sample's own time, so time is measured in buckets of five minutes."""
