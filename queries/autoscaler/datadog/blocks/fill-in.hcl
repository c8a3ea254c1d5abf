# For a group block.
# Replace each your_... in the query with the literal name: no variable is expanded there.
# If the same names occur in several environments, add `AND env:NAME` inside each pair of braces.
# Makes 60 calls an hour to the query API. query_window_offset allows for ingestion lag.
scaling {
  enabled = true
  min     = 1
  max     = 10

  policy {
    evaluation_interval = "1m"
    cooldown            = "4m"

    check "cpu" {
      source              = "datadog"
      query               = "moving_rollup(median_5(100 * (sum:nomad.client.allocs.cpu.total_ticks{namespace:your_namespace AND (job:your_job OR parent_id:your_job) AND task_group:your_group}.fill(null) / cutoff_min(sum:nomad.client.allocs.cpu.allocated{namespace:your_namespace AND (job:your_job OR parent_id:your_job) AND task_group:your_group}.fill(null), 0.000001))), 120, 'avg')"
      query_window        = "5m"
      query_window_offset = "1m"

      strategy "target-value" {
        target = "80"
      }
    }
  }
}
