# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a store outage is one alert for the service and one for the store, and ends with it
    interval: 1m
    input_series:
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="a"}'
        values: 1x4 0x9 1x5
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="b"}'
        values: 1x4 0x9 1x5
      - series: 'nodehealth_ready{job="other", nodehealth_node="c"}'
        values: 1x20
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="stores/events", nodehealth_state="DOWN"}'
        values: 0x4 1x9 0x5
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="b", nodehealth_component="stores/events", nodehealth_state="DOWN"}'
        values: 0x4 1x9 0x5
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="stores", nodehealth_state="DOWN"}'
        values: 0x4 1x9 0x5
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="stores/snapshots", nodehealth_state="DOWN"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 5m, alertname: NodeHealthNoNodeReady, exp_alerts: []}
      - {eval_time: 5m, alertname: NodeHealthStoreDown, exp_alerts: []}
      - eval_time: 6m
        alertname: NodeHealthNoNodeReady
        exp_alerts:
          - exp_labels: {severity: critical, job: ledger}
            exp_annotations:
              summary: No node of ledger is ready.
              runbook_url: &runbook https://github.com/nodehealth/nodehealth/blob/main/docs/reference/reasons.md#alerts
      - eval_time: 6m
        alertname: NodeHealthStoreDown
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_component: stores/events}
            exp_annotations:
              summary: stores/events is DOWN on 2 of the nodes of ledger.
              runbook_url: *runbook
      - {eval_time: 14m, alertname: NodeHealthNotReady, exp_alerts: []}
      - {eval_time: 14m, alertname: NodeHealthSupervisorDown, exp_alerts: []}
      - {eval_time: 15m, alertname: NodeHealthNoNodeReady, exp_alerts: []}
      - {eval_time: 15m, alertname: NodeHealthStoreDown, exp_alerts: []}

  - name: a secondary store that is DOWN is named, and one that is DEGRADED is not
    interval: 1m
    input_series:
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="secondaryStores/search", nodehealth_state="DOWN"}'
        values: 1x5
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="stores/events", nodehealth_state="DEGRADED"}'
        values: 1x5
    alert_rule_test:
      - eval_time: 5m
        alertname: NodeHealthStoreDown
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_component: secondaryStores/search}
            exp_annotations:
              summary: secondaryStores/search is DOWN on 1 of the nodes of ledger.
              runbook_url: *runbook

  - name: a rolling restart is silent
    interval: 1m
    input_series:
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="a"}'
        values: 1 0 0 stale
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="b"}'
        values: 1x3 0 0 stale
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="c"}'
        values: _ 0 1x20
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="d"}'
        values: _x4 0 1x20
    alert_rule_test:
      - {eval_time: 2m, alertname: NodeHealthNoNodeReady, exp_alerts: []}
      - {eval_time: 5m, alertname: NodeHealthNoNodeReady, exp_alerts: []}
      - {eval_time: 7m, alertname: NodeHealthNotReady, exp_alerts: []}
      - {eval_time: 10m, alertname: NodeHealthNoNodeReporting, exp_alerts: []}

  - name: one node stays unready
    interval: 1m
    input_series:
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="a"}'
        values: 0x10
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="b"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeHealthNotReady, exp_alerts: []}
      - eval_time: 5m
        alertname: NodeHealthNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_node: a}
            exp_annotations:
              summary: a of ledger is not ready, although others are.
              runbook_url: *runbook
      - {eval_time: 5m, alertname: NodeHealthNoNodeReady, exp_alerts: []}

  - name: every node is gone, for hours, and then one is back
    interval: 1m
    input_series:
      - series: 'nodehealth_ready{job="ledger", nodehealth_node="a"}'
        values: 1x4 stale _x294 1x20
      - series: 'nodehealth_ready{job="other", nodehealth_node="c"}'
        values: 1x320
    alert_rule_test:
      - {eval_time: 6m, alertname: NodeHealthNoNodeReporting, exp_alerts: []}
      - eval_time: 7m
        alertname: NodeHealthNoNodeReporting
        exp_alerts:
          - exp_labels: {severity: critical, job: ledger}
            exp_annotations:
              summary: No node of ledger reports its health any more.
              runbook_url: *runbook
      - eval_time: 299m
        alertname: NodeHealthNoNodeReporting
        exp_alerts:
          - exp_labels: {severity: critical, job: ledger}
            exp_annotations:
              summary: No node of ledger reports its health any more.
              runbook_url: *runbook
      - {eval_time: 300m, alertname: NodeHealthNoNodeReporting, exp_alerts: []}
      - {eval_time: 320m, alertname: NodeHealthNoNodeReporting, exp_alerts: []}

  - name: a stall that a restart cured is still told of
    interval: 1m
    input_series:
      - series: 'nodehealth_live{job="ledger", nodehealth_node="a"}'
        values: 1x4 0 stale 1x20
      - series: 'nodehealth_live{job="ledger", nodehealth_node="b"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeHealthLivenessFailed, exp_alerts: []}
      - eval_time: 15m
        alertname: NodeHealthLivenessFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_node: a}
            exp_annotations:
              summary: a of ledger stalled or met a fatal error in the last 15 minutes.
              runbook_url: *runbook
      - {eval_time: 11m, alertname: NodeHealthNotRestarted, exp_alerts: []}
      - {eval_time: 21m, alertname: NodeHealthLivenessFailed, exp_alerts: []}

  - name: a stall that comes back on every node is one alert, and a maintenance is none
    interval: 1m
    input_series:
      - series: 'nodehealth_restart_put_off{job="ledger", nodehealth_node="a", nodehealth_by="memory"}'
        values: _x4 1x3 stale
      - series: 'nodehealth_restart_put_off{job="ledger", nodehealth_node="b", nodehealth_by="memory"}'
        values: _x4 1x3 stale
      - series: 'nodehealth_restart_put_off{job="ledger", nodehealth_node="c", nodehealth_by="maintenance"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 2m, alertname: NodeHealthRestartPutOff, exp_alerts: []}
      - eval_time: 15m
        alertname: NodeHealthRestartPutOff
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_by: memory}
            exp_annotations:
              summary: 2 of the nodes of ledger stalled in the last 15 minutes, and memory put the restart off.
              runbook_url: *runbook
      - {eval_time: 25m, alertname: NodeHealthRestartPutOff, exp_alerts: []}

  - name: nothing restarts a stalled node
    interval: 1m
    input_series:
      - series: 'nodehealth_live{job="ledger", nodehealth_node="a"}'
        values: 0x10
      - series: 'nodehealth_live{job="ledger", nodehealth_node="b"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 4m, alertname: NodeHealthNotRestarted, exp_alerts: []}
      - eval_time: 5m
        alertname: NodeHealthNotRestarted
        exp_alerts:
          - exp_labels: {severity: critical, job: ledger, nodehealth_node: a}
            exp_annotations:
              summary: a of ledger is not live, and nothing has restarted it.
              runbook_url: *runbook

  - name: a supervisor that retries wakes nobody, and one that is DOWN does
    interval: 1m
    input_series:
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="supervisors/ingest", nodehealth_state="DEGRADED"}'
        values: 1x9 0x9
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="supervisors/ingest", nodehealth_state="DOWN"}'
        values: 0x9 1x9
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="supervisors", nodehealth_state="DOWN"}'
        values: 0x9 1x9
    alert_rule_test:
      - {eval_time: 11m, alertname: NodeHealthSupervisorDown, exp_alerts: []}
      - eval_time: 12m
        alertname: NodeHealthSupervisorDown
        exp_alerts:
          - exp_labels: {severity: critical, job: ledger, nodehealth_component: supervisors/ingest}
            exp_annotations:
              summary: supervisors/ingest is DOWN on 1 of the nodes of ledger.
              runbook_url: *runbook

  - name: lag that moves to another node is one lasting trouble
    interval: 1m
    input_series:
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="subscriptions", nodehealth_state="DEGRADED"}'
        values: 1x19 0x20
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="b", nodehealth_component="subscriptions", nodehealth_state="DEGRADED"}'
        values: 0x19 1x20
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="subscriptions/accounts/balances", nodehealth_state="DEGRADED"}'
        values: 1x40
      - series: 'nodehealth_component_status{job="ledger", nodehealth_node="a", nodehealth_component="stores", nodehealth_state="UP"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 29m, alertname: NodeHealthLastingTrouble, exp_alerts: []}
      - eval_time: 30m
        alertname: NodeHealthLastingTrouble
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_component: subscriptions}
            exp_annotations:
              summary: subscriptions of ledger has not been UP on every node for 30 minutes.
              runbook_url: *runbook

  - name: six short outages flap, and a few on every node do not
    interval: 1m
    input_series:
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="a", nodehealth_component="stores", nodehealth_state="DOWN", nodehealth_reason="lost_contact"}'
        values: 0x9 1 2 3x20
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="a", nodehealth_component="stores", nodehealth_state="DOWN", nodehealth_reason="calls_failing"}'
        values: 0x19 1 2 3x10
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="b", nodehealth_component="stores", nodehealth_state="DOWN", nodehealth_reason="lost_contact"}'
        values: 0x9 1 2 3x20
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="a", nodehealth_component="stores/events", nodehealth_state="DOWN", nodehealth_reason="lost_contact"}'
        values: 0+1x30
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="a", nodehealth_component="node", nodehealth_state="DOWN", nodehealth_reason="not_running"}'
        values: 0+1x30
      - series: 'nodehealth_component_transitions_total{job="ledger", nodehealth_node="a", nodehealth_component="executor", nodehealth_state="DEGRADED", nodehealth_reason="saturated"}'
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 19m, alertname: NodeHealthFlapping, exp_alerts: []}
      - eval_time: 30m
        alertname: NodeHealthFlapping
        exp_alerts:
          - exp_labels: {severity: warning, job: ledger, nodehealth_component: stores}
            exp_annotations:
              summary: stores of ledger keeps going DOWN.
              runbook_url: *runbook
