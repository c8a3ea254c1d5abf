# A string.Template. A default agent calls cloud metadata addresses, Consul, Docker and an update server; this one calls nothing.
name                 = "$name"
datacenter           = "$datacenter"
data_dir             = "$folder/data"
bind_addr            = "127.0.0.1"
log_level            = "INFO"
disable_update_check = true

ports {
  http = $http_port
  rpc  = $rpc_port
  serf = $serf_port
}

advertise {
  http = "127.0.0.1"
  rpc  = "127.0.0.1"
  serf = "127.0.0.1"
}

consul {
  # Even with the rest off, the agent keeps asking Consul for its version.
  address          = "unix://$folder/no-consul"
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}

server {
  # Unless a test wants it, a starved agent must not lose its node.
  heartbeat_grace = "$heartbeat_grace"

  default_scheduler_config {
    memory_oversubscription_enabled = true
  }
}

client {
  enabled           = true
  servers           = $servers
  network_interface = "lo"
  cpu_total_compute = $node_mhz
  memory_total_mb   = $node_mb

  # On a nearly full disk Nomad would collect stopped allocations at once.
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100

  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist"     = "$drivers"
  }

  chroot_env = $chroot
}

plugin "raw_exec" {
  config {
    enabled = true
  }
}

plugin "docker" {
  config {
    endpoint = "$docker_endpoint"

    gc {
      image = false # the lab's daemon has no registry to pull it from again
    }
  }
}

telemetry {
  datadog_address = "127.0.0.1:$statsd_port"
$telemetry
}
