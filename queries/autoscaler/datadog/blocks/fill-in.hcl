# For a group block.
# Replace each your_... in the query with the literal name: no variable is expanded there.
# While these names occur in several environments, the query gives no value and the count stays. Then add env:NAME to the config's datadog.selector.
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
      query               = "moving_rollup(median_5(100 * (sum:nomad.client.allocs.cpu.total_ticks{namespace:your_namespace AND (job:your_job OR parent_id:your_job) AND task_group:your_group}.rollup(sum).fill(null) / cutoff_min(sum:nomad.client.allocs.cpu.allocated{namespace:your_namespace AND (job:your_job OR parent_id:your_job) AND task_group:your_group}.rollup(sum).fill(null), 0.000001)) * cutoff_max(count_not_null(sum:nomad.client.allocs.cpu.allocated{namespace:your_namespace AND (job:your_job OR parent_id:your_job) AND task_group:your_group} by {env}.rollup(sum).fill(null)), 1)), 120, 'avg')"
      query_window        = "5m"
      query_window_offset = "1m"

      strategy "target-value" {
        target = "80"
      }
    }
  }
}
