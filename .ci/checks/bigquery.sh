# The seeded BigQuery runs at full length: 200 with kills and forks, a tenth of them as kill -9, and 40 with rival writers.
BIGQUERY_KILL_RUNS=200 BIGQUERY_SEEDS=40 npx vitest run test/bigquery/kills.test.ts test/bigquery/overlaps.test.ts
