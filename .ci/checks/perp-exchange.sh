# The black-box scenarios, on fresh recordings of the simulated perp exchange.
recordings=$(mktemp -d)
trap 'rm -rf "$recordings"' EXIT
seeds=(11 12 13)
npx tsx test/support/perp-exchange/main.ts "$recordings" "${seeds[@]}"
for seed in "${seeds[@]}"; do
  echo "perps-$seed:"
  for scenario in replay flaky reorg crash; do
    node ../shared/acceptance/check.mjs "$scenario" "$recordings/perps-$seed" "$seed"
  done
done
