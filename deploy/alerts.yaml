# Prometheus rules, for a scrape job named blockrows. docs/deploying.md says what to do about each.
# Reorgs and RPC errors have no rule: they are ordinary, and one that does harm makes the stream stale.
groups:
  - name: blockrows
    rules:
      - alert: BlockrowsDown
        expr: up{job="blockrows"} == 0 or absent(up{job="blockrows"})
        for: 5m
        labels:
          severity: page
        annotations:
          summary: blockrows does not answer, so its streams may be stale.

      # A first backfill is not at the tip either, but it has no stream that consumers rely on, and it gains on the head.
      - alert: BlockrowsStreamStale
        expr: |
          blockrows_at_tip == 0
            unless on (job, instance) (
              delta(blockrows_head_lag_blocks[3m]) < 0
                unless on (job, instance) max_over_time(blockrows_at_tip[1d]) == 1
            )
        for: 5m
        labels:
          severity: page
        annotations:
          summary: The streams of chain {{ $labels.chain_id }} are stale, and /readyz says why.

      # During a backfill, a sink is expected to be behind.
      - alert: BlockrowsSinkStale
        expr: |
          max without (state) (
            blockrows_sink_state{state="retrying"}
              or (blockrows_sink_state{state="late"} and on (job, instance) blockrows_at_tip == 1)
          ) == 1
        for: 5m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.sink }} keeps failing or is behind, so its stream is stale."

      - alert: BlockrowsDistrustedKeys
        expr: blockrows_distrusted_keys > 0
        for: 1m
        labels:
          severity: page
        annotations:
          summary: "{{ $value }} keys of chain {{ $labels.chain_id }} differ from the chain's getters."

      - alert: BlockrowsSinkOut
        expr: blockrows_sink_state{state=~"set-aside|stopped"} == 1
        for: 1m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.sink }} is {{ $labels.state }}."

      - alert: BlockrowsDiskFilling
        expr: |
          blockrows_disk_free_bytes / blockrows_disk_size_bytes < 0.1
            or (
              blockrows_disk_free_bytes / blockrows_disk_size_bytes < 0.5
                and predict_linear(blockrows_disk_free_bytes[1h], 6 * 3600) < 0
            )
        for: 10m
        labels:
          severity: page
        annotations:
          summary: The state directory's disk is under a tenth free, or fills within six hours.
