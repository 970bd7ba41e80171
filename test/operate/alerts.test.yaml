# For `promtool test rules`. Each case lists every alert that fires at its moment.
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: a reorg, a failover and a restart page nobody
    interval: 1m
    input_series:
      - { series: 'up{job="blockrows",instance="a"}', values: 1x20 0 0 1x20 }
      - { series: 'blockrows_at_tip{job="blockrows",instance="a"}', values: 1x10 0 0 1x7 _ _ 0 1x19 }
      - { series: 'blockrows_reorg_depth_blocks_count{job="blockrows",instance="a"}', values: 0+1x40 }
      - { series: 'blockrows_rpc_errors_total{job="blockrows",instance="a"}', values: 0x10 50x30 }
      - { series: 'blockrows_sink_state{job="blockrows",instance="a",state="retrying"}', values: 0x10 1 0x29 }
      - { series: 'blockrows_distrusted_keys{job="blockrows",instance="a"}', values: 0x40 }
      - { series: 'blockrows_disk_free_bytes{job="blockrows",instance="a"}', values: 30x40 }
      - { series: 'blockrows_disk_size_bytes{job="blockrows",instance="a"}', values: 100x40 }
    promql_expr_test:
      - expr: &everFired count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 40m
        exp_samples: []

  - name: a first backfill that gains on the head pages nobody
    interval: 1m
    input_series:
      - { series: 'up{job="blockrows",instance="a"}', values: 1x40 }
      - { series: 'blockrows_at_tip{job="blockrows",instance="a"}', values: 0x40 }
      - { series: 'blockrows_head_lag_blocks{job="blockrows",instance="a"}', values: 900000-1000x40 }
      - { series: 'blockrows_sink_state{job="blockrows",instance="a",state="late"}', values: 1x40 }
    promql_expr_test:
      - { expr: *everFired, eval_time: 40m, exp_samples: [] }

  - name: a stream pages if it stalls, is stuck in its backfill, or catches up after it was ready
    interval: 1m
    input_series:
      - { series: 'up{job="blockrows",instance="stalled"}', values: 1x20 }
      - { series: 'blockrows_at_tip{job="blockrows",instance="stalled"}', values: 1x10 0x10 }
      - { series: 'blockrows_head_lag_blocks{job="blockrows",instance="stalled"}', values: 0x20 }
      - { series: 'blockrows_at_tip{job="blockrows",instance="stuck"}', values: 0x20 }
      - { series: 'blockrows_head_lag_blocks{job="blockrows",instance="stuck"}', values: 5000x20 }
      - { series: 'blockrows_at_tip{job="blockrows",instance="late"}', values: 1x5 0x15 }
      - { series: 'blockrows_head_lag_blocks{job="blockrows",instance="late"}', values: 0x5 900-10x15 }
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing",severity="page"})
        eval_time: 17m
        exp_samples:
          - { labels: '{alertname="BlockrowsStreamStale",instance="stalled"}', value: 1 }
          - { labels: '{alertname="BlockrowsStreamStale",instance="stuck"}', value: 1 }
          - { labels: '{alertname="BlockrowsStreamStale",instance="late"}', value: 1 }

  - name: a dead process, distrusted keys, a sink that is out or stale, and a filling disk page
    interval: 1m
    input_series:
      - { series: 'up{job="blockrows",instance="dead"}', values: 0x30 }
      - { series: 'blockrows_distrusted_keys{instance="a"}', values: 0x10 2x20 }
      - { series: 'blockrows_sink_state{instance="a",state="set-aside"}', values: 0x10 1x20 }
      - { series: 'blockrows_sink_state{instance="b",state="stopped"}', values: 0x10 1x20 }
      - { series: 'blockrows_sink_state{instance="c",state="retrying"}', values: 0x10 1x20 }
      - { series: 'blockrows_sink_state{instance="d",state="late"}', values: 0x10 1x20 }
      - { series: 'blockrows_at_tip{instance="d"}', values: 1x30 }
      - { series: 'blockrows_disk_free_bytes{instance="full"}', values: 9x30 }
      - { series: 'blockrows_disk_size_bytes{instance="full"}', values: 100x30 }
      - { series: 'blockrows_disk_free_bytes{instance="filling"}', values: 450-2x30 }
      - { series: 'blockrows_disk_size_bytes{instance="filling"}', values: 1000x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="BlockrowsDown",instance="dead"}', value: 1 }
          - { labels: '{alertname="BlockrowsDistrustedKeys",instance="a"}', value: 1 }
          - { labels: '{alertname="BlockrowsSinkOut",instance="a"}', value: 1 }
          - { labels: '{alertname="BlockrowsSinkOut",instance="b"}', value: 1 }
          - { labels: '{alertname="BlockrowsDiskFilling",instance="full"}', value: 1 }
          - { labels: '{alertname="BlockrowsDiskFilling",instance="filling"}', value: 1 }
          - { labels: '{alertname="BlockrowsSinkStale",instance="c"}', value: 1 }
          - { labels: '{alertname="BlockrowsSinkStale",instance="d"}', value: 1 }
