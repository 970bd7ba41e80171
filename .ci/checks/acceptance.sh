# The black-box scenarios, on every recording.
for recording in ../shared/recordings/*/; do
  echo "$(basename "$recording"):"
  for scenario in replay flaky; do node ../shared/acceptance/check.mjs "$scenario" "$recording"; done
  for seed in 1 2 3; do
    for scenario in reorg crash; do node ../shared/acceptance/check.mjs "$scenario" "$recording" "$seed"; done
  done
done
