#!/usr/bin/env bash
# Builds the Substreams package and prints its path. See docs/substreams.md.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)
if [ ! -x "$root/node_modules/.bin/tsx" ]; then
  echo "error: The build tools are not installed: run npm ci in $root." >&2
  exit 1
fi
exec "$root/node_modules/.bin/tsx" "$root/src/spkg/build/main.ts" "$@"
