# Prometheus loads this file as it is. The chart puts its own namespace and job in place of the job here.
groups:
  - name: differentia-server
    rules:
      - alert: DifferentiaDown
        expr: absent(up{job="differentia"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No replica can be scraped. }
      - alert: DifferentiaFailing
        expr: |
          sum(rate(differentia_calls_total{job="differentia", code=~"INTERNAL|UNAVAILABLE"}[10m]))
            / sum(rate(differentia_calls_total{job="differentia"}[10m])) > 0.01
        for: 10m
        labels: { severity: critical }
        annotations: { summary: Over 1% of calls fail in the server. Its log says why. }
      - alert: DifferentiaOverloaded
        expr: |
          sum(rate(differentia_calls_total{job="differentia", code="RESOURCE_EXHAUSTED"}[10m]))
            / sum(rate(differentia_calls_total{job="differentia"}[10m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Over 1% of calls are turned away. Add replicas or workers. }
      - alert: DifferentiaSlow
        expr: |
          histogram_quantile(0.95, sum by (rpc, le) (
            rate(differentia_call_seconds_bucket{job="differentia", rpc!~".*Batch"}[10m])
          )) > 2.5
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "One in twenty calls of {{ $labels.rpc }} takes over 2.5 s." }
      - alert: DifferentiaDatabaseDown
        expr: min(differentia_database_up{job="differentia"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "A replica cannot read the database, and serves only what it has loaded." }
      - alert: DifferentiaRevisionNotLoaded
        expr: sum(increase(differentia_load_failures_total{job="differentia"}[5m])) > 0
        labels: { severity: warning }
        annotations: { summary: An active revision cannot be loaded. The log says why. }
      - alert: DifferentiaReplicasDisagree
        expr: |
          max by (network) (differentia_revision{job="differentia"})
            != min by (network) (differentia_revision{job="differentia"})
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Replicas serve different revisions of {{ $labels.network }}." }

  # These compare the last 6 hours with the week before them, once those hours have had 50 answers or records.
  - name: differentia-model
    rules:
      - alert: DifferentiaRecordsLessUsed
        expr: |
          sum by (network) (rate(differentia_record_used_share_sum{job="differentia"}[6h]))
            / sum by (network) (rate(differentia_record_used_share_count{job="differentia"}[6h]))
          < 0.8
            * sum by (network) (rate(differentia_record_used_share_sum{job="differentia"}[7d] offset 6h))
            / sum by (network) (rate(differentia_record_used_share_count{job="differentia"}[7d] offset 6h))
          and sum by (network) (increase(differentia_record_used_share_count{job="differentia"}[6h])) >= 50
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.network }} uses a fifth less of each record. Has a code or a unit changed?" }
      # A hook's prefetch asks by code, so there a renamed code is never sent, and only this rule sees it.
      - alert: DifferentiaFewerFindings
        expr: |
          sum by (network) (rate(differentia_record_used_findings_sum{job="differentia"}[6h]))
            / sum by (network) (rate(differentia_record_used_findings_count{job="differentia"}[6h]))
          < 0.8
            * sum by (network) (rate(differentia_record_used_findings_sum{job="differentia"}[7d] offset 6h))
            / sum by (network) (rate(differentia_record_used_findings_count{job="differentia"}[7d] offset 6h))
          and sum by (network) (increase(differentia_record_used_findings_count{job="differentia"}[6h])) >= 50
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "Records give {{ $labels.network }} a fifth fewer findings. Has a code changed?" }
      # In these two, `or` gives a share of 0 to a level or a warning that the week before never had.
      - alert: DifferentiaTriageShifted
        expr: |
          abs(
            sum by (network, level) (rate(differentia_triages_total{job="differentia"}[6h]))
              / on (network) group_left sum by (network) (rate(differentia_triages_total{job="differentia"}[6h]))
            - (
              sum by (network, level) (rate(differentia_triages_total{job="differentia"}[7d] offset 6h))
                or 0 * sum by (network, level) (rate(differentia_triages_total{job="differentia"}[6h]))
            ) / on (network) group_left
              sum by (network) (rate(differentia_triages_total{job="differentia"}[7d] offset 6h))
          ) > 0.2
          and on (network) sum by (network) (increase(differentia_triages_total{job="differentia"}[6h])) >= 50
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "The share of level {{ $labels.level }} on {{ $labels.network }} has moved by 20 points." }
      - alert: DifferentiaWarningRose
        expr: |
          sum by (network, warning) (rate(differentia_warnings_total{job="differentia"}[6h]))
            / on (network) group_left sum by (network) (rate(differentia_network_answers_total{job="differentia"}[6h]))
          - (
            sum by (network, warning) (rate(differentia_warnings_total{job="differentia"}[7d] offset 6h))
              or 0 * sum by (network, warning) (rate(differentia_warnings_total{job="differentia"}[6h]))
          ) / on (network) group_left
            sum by (network) (rate(differentia_network_answers_total{job="differentia"}[7d] offset 6h))
          > 0.2
          and on (network) sum by (network) (increase(differentia_network_answers_total{job="differentia"}[6h])) >= 50
        for: 30m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.warning }} on {{ $labels.network }} is 20 points commoner than it was." }
