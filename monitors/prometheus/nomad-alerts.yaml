groups:
- name: allocgauge-nomad-alerts
  interval: 30s
  rules:
  - alert: NomadCpuOverReservation
    expr: last_over_time((100 * (sum by (task_group, exported_job, namespace) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace) (nomad_client_allocs_cpu_total_ticks unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed)), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)")) / (sum by (task_group, exported_job, namespace) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace) (nomad_client_allocs_cpu_allocated unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed)), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)")) > 0)))[2m:30s]) > 200
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A Nomad task group uses far more CPU than it reserves
      description: |-
        CPU used, of reservation: {{ $value | printf "%.4g" }}% (> 200%) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}. It runs on spare CPU, and will slow down without any change of its own when its nodes get busy.
        {{- range printf `sum((nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q})))` $labels.namespace $labels.exported_job $labels.task_group | query }}
        Used: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `sum((nomad_client_allocs_cpu_allocated{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_allocated{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q})))` $labels.namespace $labels.exported_job $labels.task_group | query }}
        Reserved: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `topk(3, sum by (alloc_id, instance) ((nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}))) > 0)` $labels.namespace $labels.exported_job $labels.task_group | query }}
        {{ .Value | printf "%.0f" }} MHz on node {{ .Labels.instance }}: `nomad alloc status -namespace={{ $labels.namespace }} -stats {{ .Labels.alloc_id }}`.
        {{- end }}
      steps: |-
        1. On the dashboard, see whether one allocation is hot or all of them are.
        2. If one is, look for a stuck process or uneven load. `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'` lists them with their nodes.
        3. If all are, raise `resources.cpu` or the group's count.
      runbook_url: runbooks/NomadCpuOverReservation.md
      dashboard_url: /d/allocgauge-nomad-job?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-group={{ $labels.task_group | urlquery }}
  - alert: NomadCpuOverReservation
    expr: last_over_time((100 * (sum by (task_group, exported_job, namespace) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace) (nomad_client_allocs_cpu_total_ticks unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed)), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)")) / (sum by (task_group, exported_job, namespace) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace) (nomad_client_allocs_cpu_allocated unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed)), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)")) > 0)))[2m:30s]) > 120
    for: 15m
    labels:
      severity: info
    annotations:
      summary: A Nomad task group uses far more CPU than it reserves
      description: |-
        CPU used, of reservation: {{ $value | printf "%.4g" }}% (> 120%) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}. It runs on spare CPU, and will slow down without any change of its own when its nodes get busy.
        {{- range printf `sum((nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q})))` $labels.namespace $labels.exported_job $labels.task_group | query }}
        Used: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `sum((nomad_client_allocs_cpu_allocated{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_allocated{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q})))` $labels.namespace $labels.exported_job $labels.task_group | query }}
        Reserved: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `topk(3, sum by (alloc_id, instance) ((nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_cpu_total_ticks{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_complete{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q} or (nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q} or nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q}))) > 0)` $labels.namespace $labels.exported_job $labels.task_group | query }}
        {{ .Value | printf "%.0f" }} MHz on node {{ .Labels.instance }}: `nomad alloc status -namespace={{ $labels.namespace }} -stats {{ .Labels.alloc_id }}`.
        {{- end }}
      steps: |-
        1. On the dashboard, see whether one allocation is hot or all of them are.
        2. If one is, look for a stuck process or uneven load. `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'` lists them with their nodes.
        3. If all are, raise `resources.cpu` or the group's count.
      runbook_url: runbooks/NomadCpuOverReservation.md
      dashboard_url: /d/allocgauge-nomad-job?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-group={{ $labels.task_group | urlquery }}
  - alert: NomadMemoryNearLimit
    expr: last_over_time((100 * (sum by (alloc_id, task_group, exported_job, namespace, instance, task) (label_replace((nomad_client_allocs_memory_rss > 0 or nomad_client_allocs_memory_usage) unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed), "exported_job", "$1", "parent_id", "(.+)")) / (sum by (alloc_id, task_group, exported_job, namespace, instance, task) (label_replace((nomad_client_allocs_memory_max_allocated or nomad_client_allocs_memory_allocated) unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed), "exported_job", "$1", "parent_id", "(.+)")) > 0)))[2m:30s]) > 95
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: A Nomad task is close to its memory limit
      description: |-
        Memory used, of limit: {{ $value | printf "%.4g" }}% (> 95%) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}, task {{ $labels.task }}, alloc {{ $labels.alloc_id }}, node {{ $labels.instance }}. The kernel kills the task when it reaches the limit.
        {{- range printf `sum((nomad_client_allocs_memory_rss{task=%[1]q, alloc_id=%[2]q} > 0 or nomad_client_allocs_memory_usage{task=%[1]q, alloc_id=%[2]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_failed{task=%[1]q, alloc_id=%[2]q}))` $labels.task $labels.alloc_id | query }}
        Used: {{ .Value | humanize1024 }}B.
        {{- end }}
        {{- range printf `sum((nomad_client_allocs_memory_max_allocated{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_memory_allocated{task=%[1]q, alloc_id=%[2]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_failed{task=%[1]q, alloc_id=%[2]q}))` $labels.task $labels.alloc_id | query }}
        Limit: {{ .Value | humanize1024 }}B.
        {{- end }}
      steps: |-
        1. See it now: `nomad alloc status -namespace={{ $labels.namespace }} -stats {{ $labels.alloc_id }}`.
        2. On the dashboard, a steady climb is a leak, and a plateau is a limit set too low.
        3. Raise `resources.memory`, or `memory_max` for short peaks.
        4. Above 100%, the limit is not reported: `memory_max = -1`, or Nomad before 1.6.1. Override the alert.
        5. To buy time against a leak: `nomad alloc restart -namespace={{ $labels.namespace }} {{ $labels.alloc_id }} '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
      runbook_url: runbooks/NomadMemoryNearLimit.md
      dashboard_url: /d/allocgauge-nomad-allocation?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-alloc={{ $labels.alloc_id | urlquery }}&var-node={{ $labels.instance | urlquery }}
  - alert: NomadMemoryNearLimit
    expr: last_over_time((100 * (sum by (alloc_id, task_group, exported_job, namespace, instance, task) (label_replace((nomad_client_allocs_memory_rss > 0 or nomad_client_allocs_memory_usage) unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed), "exported_job", "$1", "parent_id", "(.+)")) / (sum by (alloc_id, task_group, exported_job, namespace, instance, task) (label_replace((nomad_client_allocs_memory_max_allocated or nomad_client_allocs_memory_allocated) unless on (alloc_id, task) (nomad_client_allocs_complete or nomad_client_allocs_failed), "exported_job", "$1", "parent_id", "(.+)")) > 0)))[2m:30s]) > 90
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: A Nomad task is close to its memory limit
      description: |-
        Memory used, of limit: {{ $value | printf "%.4g" }}% (> 90%) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}, task {{ $labels.task }}, alloc {{ $labels.alloc_id }}, node {{ $labels.instance }}. The kernel kills the task when it reaches the limit.
        {{- range printf `sum((nomad_client_allocs_memory_rss{task=%[1]q, alloc_id=%[2]q} > 0 or nomad_client_allocs_memory_usage{task=%[1]q, alloc_id=%[2]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_failed{task=%[1]q, alloc_id=%[2]q}))` $labels.task $labels.alloc_id | query }}
        Used: {{ .Value | humanize1024 }}B.
        {{- end }}
        {{- range printf `sum((nomad_client_allocs_memory_max_allocated{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_memory_allocated{task=%[1]q, alloc_id=%[2]q}) unless on (alloc_id, task) (nomad_client_allocs_complete{task=%[1]q, alloc_id=%[2]q} or nomad_client_allocs_failed{task=%[1]q, alloc_id=%[2]q}))` $labels.task $labels.alloc_id | query }}
        Limit: {{ .Value | humanize1024 }}B.
        {{- end }}
      steps: |-
        1. See it now: `nomad alloc status -namespace={{ $labels.namespace }} -stats {{ $labels.alloc_id }}`.
        2. On the dashboard, a steady climb is a leak, and a plateau is a limit set too low.
        3. Raise `resources.memory`, or `memory_max` for short peaks.
        4. Above 100%, the limit is not reported: `memory_max = -1`, or Nomad before 1.6.1. Override the alert.
        5. To buy time against a leak: `nomad alloc restart -namespace={{ $labels.namespace }} {{ $labels.alloc_id }} '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
      runbook_url: runbooks/NomadMemoryNearLimit.md
      dashboard_url: /d/allocgauge-nomad-allocation?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-alloc={{ $labels.alloc_id | urlquery }}&var-node={{ $labels.instance | urlquery }}
  - alert: NomadTaskOomKilled
    expr: last_over_time(sum by (task_group, exported_job, namespace, task) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace, task) (sum_over_time((nomad_client_allocs_oom_killed - (last_over_time((nomad_client_allocs_oom_killed * 1 or last_over_time(nomad_client_allocs_oom_killed[5m]) * 0 and on (instance) nomad_client_uptime)[30m:30s] offset 30s) unless count_over_time(nomad_client_allocs_oom_killed[30s]) < on (instance) group_left () max by (instance) (count_over_time(nomad_client_uptime[30s]))) >= 0 or nomad_client_allocs_oom_killed * 1)[15m:30s]) > 0), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)"))[2m:30s]) > 0
    for: 1m
    labels:
      severity: warning
    annotations:
      summary: A Nomad task was killed for lack of memory
      description: |-
        Recent OOM kills: {{ $value | printf "%.4g" }} (> 0) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}, task {{ $labels.task }}. Its work in flight was lost, and it will happen again under the same load.
        {{- range printf `topk(3, max by (alloc_id, instance) (last_over_time(nomad_client_allocs_oom_killed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q, task=%[4]q}[70m]) or last_over_time(nomad_client_allocs_oom_killed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q, task=%[4]q}[70m])) > 0)` $labels.namespace $labels.exported_job $labels.task_group $labels.task | query }}
        On node {{ .Labels.instance }}: `nomad alloc status -namespace={{ $labels.namespace }} {{ .Labels.alloc_id }}`.
        {{- end }}
      steps: |-
        1. Find the allocation, whose events confirm it: `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
        2. Raise `resources.memory` or `memory_max`. The memory chart may miss the spike that killed it.
      runbook_url: runbooks/NomadTaskOomKilled.md
      dashboard_url: /d/allocgauge-nomad-job?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-group={{ $labels.task_group | urlquery }}
  - alert: NomadTaskRestarting
    expr: last_over_time(max by (task_group, exported_job, namespace, task) (label_replace(label_replace(max by (task_group, exported_job, parent_id, namespace, task) (sum_over_time((nomad_client_allocs_restart - (last_over_time((nomad_client_allocs_restart * 1 or last_over_time(nomad_client_allocs_restart[5m]) * 0 and on (instance) nomad_client_uptime)[30m:30s] offset 30s) unless count_over_time(nomad_client_allocs_restart[30s]) < on (instance) group_left () max by (instance) (count_over_time(nomad_client_uptime[30s]))) >= 0 or nomad_client_allocs_restart * 1)[70m:30s]) > 0 and on (task_group, exported_job, parent_id, namespace, task, team) (last_over_time(nomad_client_allocs_failed{parent_id=""}[70m]) unless on (task_group, exported_job, parent_id, namespace, task, team) (nomad_client_allocs_cpu_allocated and nomad_client_allocs_cpu_allocated offset 15m)) or sum_over_time((nomad_client_allocs_restart - (last_over_time((nomad_client_allocs_restart * 1 or last_over_time(nomad_client_allocs_restart[5m]) * 0 and on (instance) nomad_client_uptime)[30m:30s] offset 30s) unless count_over_time(nomad_client_allocs_restart[30s]) < on (instance) group_left () max by (instance) (count_over_time(nomad_client_uptime[30s]))) >= 0 or nomad_client_allocs_restart * 1)[15m:30s]) > 0), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)"))[2m:30s]) >= 2
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: A Nomad task keeps restarting
      description: |-
        Restarts of one allocation: {{ $value | printf "%.4g" }} (>= 2) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}, task {{ $labels.task }}. It serves nothing between attempts, and fails for good when its restart policy runs out.
        {{- range printf `topk(3, max by (alloc_id, instance) (last_over_time(nomad_client_allocs_restart{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q, task=%[4]q}[70m]) or last_over_time(nomad_client_allocs_restart{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q, task=%[4]q}[70m])) > 0)` $labels.namespace $labels.exported_job $labels.task_group $labels.task | query }}
        On node {{ .Labels.instance }}: `nomad alloc logs -namespace={{ $labels.namespace }} -stderr {{ .Labels.alloc_id }} '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
        {{- end }}
      steps: |-
        1. List its allocations: `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
        2. Read why one exits: `nomad alloc logs -namespace={{ $labels.namespace }} -stderr -job '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}' '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
        3. If a deployment started it, revert to a version from `nomad job history -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
      runbook_url: runbooks/NomadTaskRestarting.md
      dashboard_url: /d/allocgauge-nomad-allocation?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}
  - alert: NomadAllocationsFailing
    expr: last_over_time(sum by (task_group, exported_job, namespace, task) (label_replace(label_replace(count by (task_group, exported_job, parent_id, namespace, task) (last_over_time(nomad_client_allocs_failed[200m]) and on (task_group, exported_job, parent_id, namespace, task, team) (last_over_time(nomad_client_allocs_failed{parent_id=""}[70m]) unless on (task_group, exported_job, parent_id, namespace, task, team) (nomad_client_allocs_cpu_allocated and nomad_client_allocs_cpu_allocated offset 15m)) or last_over_time(nomad_client_allocs_failed[15m])), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)"))[2m:30s]) >= 3
    for: 5m
    labels:
      severity: critical
    annotations:
      summary: A Nomad task's allocations keep failing
      description: |-
        Failed allocations: {{ $value | printf "%.4g" }} (>= 3) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}, task {{ $labels.task }}. The job runs with fewer allocations than it asks for, or none. Nomad waits longer before each try.
        {{- range printf `topk(3, max by (alloc_id, instance) (last_over_time(nomad_client_allocs_failed{namespace=%[1]q, exported_job=%[2]q, task_group=%[3]q, task=%[4]q}[70m]) or last_over_time(nomad_client_allocs_failed{namespace=%[1]q, parent_id=%[2]q, task_group=%[3]q, task=%[4]q}[70m])) > 0)` $labels.namespace $labels.exported_job $labels.task_group $labels.task | query }}
        On node {{ .Labels.instance }}: `nomad alloc logs -namespace={{ $labels.namespace }} -stderr {{ .Labels.alloc_id }} '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
        {{- end }}
      steps: |-
        1. List its allocations: `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
        2. Read why one exits: `nomad alloc logs -namespace={{ $labels.namespace }} -stderr -job '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}' '{{ $labels.task | reReplaceAll `'` `'\''` }}'`.
        3. If a deployment started it, revert to a version from `nomad job history -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
      runbook_url: runbooks/NomadAllocationsFailing.md
      dashboard_url: /d/allocgauge-nomad-job?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-group={{ $labels.task_group | urlquery }}
  - alert: NomadAllocationsQueued
    expr: last_over_time(sum by (task_group, exported_job, namespace) (label_replace(label_replace(sum by (task_group, exported_job, parent_id, namespace) (max by (task_group, exported_job, parent_id, namespace) (nomad_nomad_job_summary_queued)), "child", "$1", "exported_job", "(.*)"), "exported_job", "$1", "parent_id", "(.+)"))[2m:30s]) > 0
    for: 15m
    labels:
      severity: critical
    annotations:
      summary: Nomad cannot place a job's allocations
      description: 'Allocations queued: {{ $value | printf "%.4g" }} (> 0) for namespace {{ $labels.namespace }}, job {{ $labels.exported_job }}, group {{ $labels.task_group }}. The job runs with fewer allocations than it asks for, or none.'
      steps: |-
        1. Read the placement failure: `nomad job status -namespace={{ $labels.namespace }} '{{ $labels.exported_job | reReplaceAll `'` `'\''` }}'`.
        2. If a resource is exhausted, add nodes or lower reservations.
        3. If a constraint filtered every node, fix it.
      runbook_url: runbooks/NomadAllocationsQueued.md
      dashboard_url: /d/allocgauge-nomad-job?var-namespace={{ $labels.namespace | urlquery }}&var-job={{ $labels.exported_job | urlquery }}&var-group={{ $labels.task_group | urlquery }}
  - alert: NomadPoolCpuFull
    expr: last_over_time((100 * (sum by (node_pool) (nomad_client_allocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) / (sum by (node_pool) (nomad_client_allocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} + nomad_client_unallocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0)))[2m:30s]) > 97
    for: 15m
    labels:
      severity: critical
    annotations:
      summary: A Nomad node pool has reserved nearly all of its CPU
      description: |-
        CPU reserved, of pool: {{ $value | printf "%.4g" }}% (> 97%) for pool {{ $labels.node_pool }}. Deployments, and the replacement of a failed node's work, may find no room.
        {{- range printf `sum(nomad_client_allocated_cpu{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Reserved: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `sum(nomad_client_unallocated_cpu{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Free: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
      steps: |-
        1. Look for nodes that are draining or ineligible: `nomad node status`. They do not count as capacity.
        2. Lower the reservations of the jobs that leave most CPU unused. Fleet lists them.
        3. Add nodes to the pool.
      runbook_url: runbooks/NomadPoolCpuFull.md
      dashboard_url: /d/allocgauge-nomad-nodes?var-pool={{ $labels.node_pool | urlquery }}
  - alert: NomadPoolCpuFull
    expr: last_over_time((100 * (sum by (node_pool) (nomad_client_allocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) / (sum by (node_pool) (nomad_client_allocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} + nomad_client_unallocated_cpu{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0)))[2m:30s]) > 90
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A Nomad node pool has reserved nearly all of its CPU
      description: |-
        CPU reserved, of pool: {{ $value | printf "%.4g" }}% (> 90%) for pool {{ $labels.node_pool }}. Deployments, and the replacement of a failed node's work, may find no room.
        {{- range printf `sum(nomad_client_allocated_cpu{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Reserved: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
        {{- range printf `sum(nomad_client_unallocated_cpu{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Free: {{ .Value | printf "%.0f" }} MHz.
        {{- end }}
      steps: |-
        1. Look for nodes that are draining or ineligible: `nomad node status`. They do not count as capacity.
        2. Lower the reservations of the jobs that leave most CPU unused. Fleet lists them.
        3. Add nodes to the pool.
      runbook_url: runbooks/NomadPoolCpuFull.md
      dashboard_url: /d/allocgauge-nomad-nodes?var-pool={{ $labels.node_pool | urlquery }}
  - alert: NomadPoolMemoryFull
    expr: last_over_time((100 * (sum by (node_pool) (nomad_client_allocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) / (sum by (node_pool) (nomad_client_allocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} + nomad_client_unallocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0)))[2m:30s]) > 97
    for: 15m
    labels:
      severity: critical
    annotations:
      summary: A Nomad node pool has reserved nearly all of its memory
      description: |-
        Memory reserved, of pool: {{ $value | printf "%.4g" }}% (> 97%) for pool {{ $labels.node_pool }}. Deployments, and the replacement of a failed node's work, may find no room.
        {{- range printf `sum(nomad_client_allocated_memory{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Reserved: {{ .Value | printf "%.0f" }} MiB.
        {{- end }}
        {{- range printf `sum(nomad_client_unallocated_memory{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Free: {{ .Value | printf "%.0f" }} MiB.
        {{- end }}
      steps: |-
        1. Look for nodes that are draining or ineligible: `nomad node status`. They do not count as capacity.
        2. Lower the reservations of the jobs that leave most memory unused. Fleet lists them.
        3. Add nodes to the pool.
      runbook_url: runbooks/NomadPoolMemoryFull.md
      dashboard_url: /d/allocgauge-nomad-nodes?var-pool={{ $labels.node_pool | urlquery }}
  - alert: NomadPoolMemoryFull
    expr: last_over_time((100 * (sum by (node_pool) (nomad_client_allocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) / (sum by (node_pool) (nomad_client_allocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} + nomad_client_unallocated_memory{node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0)))[2m:30s]) > 90
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: A Nomad node pool has reserved nearly all of its memory
      description: |-
        Memory reserved, of pool: {{ $value | printf "%.4g" }}% (> 90%) for pool {{ $labels.node_pool }}. Deployments, and the replacement of a failed node's work, may find no room.
        {{- range printf `sum(nomad_client_allocated_memory{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Reserved: {{ .Value | printf "%.0f" }} MiB.
        {{- end }}
        {{- range printf `sum(nomad_client_unallocated_memory{node_pool=%[1]q, node_status="ready", node_scheduling_eligibility="eligible"} unless (nomad_client_uptime{node_pool=%[1]q} unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime{node_pool=%[1]q})))` $labels.node_pool | query }}
        Free: {{ .Value | printf "%.0f" }} MiB.
        {{- end }}
      steps: |-
        1. Look for nodes that are draining or ineligible: `nomad node status`. They do not count as capacity.
        2. Lower the reservations of the jobs that leave most memory unused. Fleet lists them.
        3. Add nodes to the pool.
      runbook_url: runbooks/NomadPoolMemoryFull.md
      dashboard_url: /d/allocgauge-nomad-nodes?var-pool={{ $labels.node_pool | urlquery }}
  - alert: NomadTelemetryMissing
    expr: absent(count(last_over_time(nomad_client_allocated_cpu[2m])))
    for: 10m
    labels:
      severity: critical
    annotations:
      summary: No Nomad client is reporting metrics
      description: 'Nodes reporting: no data. No other Nomad alert can fire, and autoscaling has stopped.'
      steps: |-
        1. Run `allocgauge doctor --prometheus {{ externalURL }}`, which names the cause.
        2. Check that the clients are up: `nomad node status`.
        3. Check that their `telemetry` block sets `publish_node_metrics = true`.
        4. If clusters come and go by design, set `transient_clusters: true` in the config.
      runbook_url: runbooks/NomadTelemetryMissing.md
      dashboard_url: /d/allocgauge-nomad-nodes
  - alert: NomadTaskTelemetryMissing
    expr: last_over_time(count((nomad_client_allocations_running unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0 unless on (instance) (count by (instance) (nomad_client_allocs_cpu_total_ticks) and on (instance) nomad_client_allocs_cpu_allocated))[2m:30s]) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: Nomad nodes run allocations but report no task metrics
      description: |-
        Nodes without task metrics: {{ $value | printf "%.4g" }} (> 0). Their tasks are missing from every figure, alert and scaling decision.
        {{- range printf `topk(3, count by (instance) ((nomad_client_allocations_running unless (nomad_client_uptime unless topk by (node_class, datacenter, instance, node_id, node_pool) (1, nomad_client_uptime))) > 0 unless on (instance) (count by (instance) (nomad_client_allocs_cpu_total_ticks) and on (instance) nomad_client_allocs_cpu_allocated)) > 0)` | query }}
        One is {{ .Labels.instance }}.
        {{- end }}
      steps: |-
        1. The dashboard lists them all.
        2. Set `publish_allocation_metrics = true` in their `telemetry` block.
        3. If it is set, a keep-list may drop the series: `allocgauge doctor --prometheus {{ externalURL }}`.
      runbook_url: runbooks/NomadTaskTelemetryMissing.md
      dashboard_url: /d/allocgauge-nomad-nodes
