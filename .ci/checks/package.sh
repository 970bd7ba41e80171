# Installs the package in an empty folder, from its tarball and from a git URL, and uses it as a user would.
project=$PWD
scratch=$(mktemp -d)
node ../shared/acceptance/chain.mjs ../shared/recordings/morpho 0 >"$scratch/node.log" &
node_pid=$!
trap 'kill $node_pid; rm -rf "$scratch"' EXIT

tarball=$scratch/$(npm pack --silent --pack-destination "$scratch" | tail -n 1)
stray=$(tar -tzf "$tarball" | grep -vE '^package/(dist/|samples/|conformance/|docs/|proto/events\.proto$|package\.json$|README\.md$|LICENSE$)' || true)
[ -z "$stray" ] || { echo "The package holds what it does not need: $stray"; exit 1; }
RPC_URL=$(cut -d ' ' -f 1 "$scratch/node.log")
export RPC_URL

for source in "$tarball" "git+file://$project#$(git rev-parse HEAD)"; do
  cd "$(mktemp -d -p "$scratch")"
  echo '{ "type": "module" }' >package.json
  npm install --silent --prefer-offline "$source"
  cp "$project"/test/package/* "$project/examples/erc4626/module.mjs" "$project/test/recordings/morpho/deployment.json" .
  npx --no blockrows demo >demo.txt
  grep -q UNDO demo.txt
  npx --no blockrows replay --manifest deployment.json --rpc "$RPC_URL" --from 0 --to 500 --sink jsonl:cli.jsonl sqlite:rows.db
  node "$project/node_modules/typescript/bin/tsc" --typeRoots "$project/node_modules/@types"
  node out/user.js >library.jsonl
  [ -s cli.jsonl ]
  cmp cli.jsonl library.jsonl
  [ -s node_modules/blockrows/proto/events.proto ]
  echo "The package works from $source"
done
