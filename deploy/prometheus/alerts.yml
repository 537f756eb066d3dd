# A job is one service. What hits all of its nodes at once, such as a store outage, is one alert.
groups:
  - name: nodehealth
    rules:
      - alert: NodeHealthNoNodeReady
        expr: max by (job) (nodehealth_ready) == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: No node of {{ $labels.job }} is ready.
          runbook_url: &runbook https://github.com/nodehealth/nodehealth/blob/main/docs/reference/reasons.md#alerts

      # With no series left, none of the other rules can fire. The alert remembers the job once the
      # series are too old to, and for a day even if Prometheus is down, so only a node's return ends it.
      - alert: NodeHealthNoNodeReporting
        expr: |
          group by (job) (
            last_over_time(nodehealth_ready[1h]) or last_over_time(ALERTS{alertname="NodeHealthNoNodeReporting"}[1d])
          ) unless on (job) nodehealth_ready
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No node of {{ $labels.job }} reports its health any more.
          runbook_url: *runbook

      - alert: NodeHealthNotRestarted
        expr: max by (job, nodehealth_node) (nodehealth_live) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.nodehealth_node }} of {{ $labels.job }} is not live, and nothing has restarted it."
          runbook_url: *runbook

      # The runtime has ruled out a passing error before a supervisor is DOWN.
      - alert: NodeHealthSupervisorDown
        expr: |
          sum by (job, nodehealth_component) (
            nodehealth_component_status{nodehealth_component=~"supervisors/.+", nodehealth_state="DOWN"}
          ) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.nodehealth_component }} is DOWN on {{ $value }} of the nodes of {{ $labels.job }}."
          runbook_url: *runbook

      - alert: NodeHealthStoreDown
        expr: |
          sum by (job, nodehealth_component) (
            nodehealth_component_status{nodehealth_component=~"(stores|secondaryStores)/.+", nodehealth_state="DOWN"}
          ) > 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.nodehealth_component }} is DOWN on {{ $value }} of the nodes of {{ $labels.job }}."
          runbook_url: *runbook

      - alert: NodeHealthNotReady
        expr: max by (job, nodehealth_node) (nodehealth_ready) == 0 and on (job) nodehealth_ready == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.nodehealth_node }} of {{ $labels.job }} is not ready, although others are."
          runbook_url: *runbook

      # It looks back, since the restart soon makes the node live again.
      - alert: NodeHealthLivenessFailed
        expr: min by (job, nodehealth_node) (min_over_time(nodehealth_live[15m])) == 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.nodehealth_node }} of {{ $labels.job }} stalled or met a fatal error in the last 15 minutes."
          runbook_url: *runbook

      # Such a node is stuck and live, so no other rule sees it. An operator knows of a maintenance.
      - alert: NodeHealthRestartPutOff
        expr: count by (job, nodehealth_by) (max_over_time(nodehealth_restart_put_off{nodehealth_by!="maintenance"}[15m]))
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} of the nodes of {{ $labels.job }} stalled in the last 15 minutes, and {{ $labels.nodehealth_by }} put the restart off."
          runbook_url: *runbook

      # The root's children only: each takes the worst status below it. The sum is inside the
      # comparison, so trouble that moves from node to node with a partition still counts as one.
      - alert: NodeHealthLastingTrouble
        expr: |
          sum by (job, nodehealth_component) (
            nodehealth_component_status{nodehealth_component!~".+/.+", nodehealth_state!="UP"}
          ) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.nodehealth_component }} of {{ $labels.job }} has not been UP on every node for 30 minutes."
          runbook_url: *runbook

      # Outages that are each too short for the rules above. A restart takes "node" down, and is no flap.
      - alert: NodeHealthFlapping
        expr: |
          max by (job, nodehealth_component) (
            sum without (nodehealth_reason) (
              increase(nodehealth_component_transitions_total{nodehealth_component!~"node|.+/.+", nodehealth_state="DOWN"}[30m])
            )
          ) > 5
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.nodehealth_component }} of {{ $labels.job }} keeps going DOWN."
          runbook_url: *runbook
