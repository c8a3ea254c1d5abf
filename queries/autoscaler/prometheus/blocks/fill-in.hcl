# For a group block.
# Replace each your_... in the query with the literal name: no variable is expanded there.
# The query gives nothing if what it reads differs in any of the labels cluster, env, environment, region.
# Then set nomad.prometheus.cluster_label in the config, to a label or to none.
scaling {
  enabled = true
  min     = 1
  max     = 10

  policy {
    evaluation_interval = "30s"
    cooldown            = "3m"

    check "cpu" {
      source       = "prometheus"
      query        = "vector(scalar(quantile_over_time(0.5, (100 * (max by (cluster, env, environment, region) (sum by (cluster, env, environment, region, replica, prometheus_replica) ((nomad_client_allocs_cpu_total_ticks{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_cpu_total_ticks{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_complete{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"} or (nomad_client_allocs_failed{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_failed{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"})))) / (max by (cluster, env, environment, region) (sum by (cluster, env, environment, region, replica, prometheus_replica) ((nomad_client_allocs_cpu_allocated{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_cpu_allocated{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_complete{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"} or (nomad_client_allocs_failed{namespace=\"your_namespace\",exported_job=\"your_job\",task_group=\"your_group\"} or nomad_client_allocs_failed{namespace=\"your_namespace\",parent_id=\"your_job\",task_group=\"your_group\"})))) > 0)))[150s:30s]))) >= 0"
      query_window = "30s"

      strategy "target-value" {
        target = "80"
      }
    }
  }
}
