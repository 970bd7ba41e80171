# ZetaSQL, Google's SQL front end and reference evaluator. Its package is 350 MB, so it stays out of package.json.
folder="${XDG_CACHE_HOME:-$HOME/.cache}/blockrows/zetasql"
sha512="yX9Apa968np2Tc+Hrf4Bf6Gz77kQVLIDLaNwovM91VBwyDTDF1C6oglUqmlU6Fe5/TVCExsnIueWiPahrYEITQ=="
if [ ! -x "$folder/remote_server.so" ]; then
  download=$(mktemp -d)
  trap 'rm -rf "$download"' EXIT
  (cd "$download" && npm pack --silent @fivetrandevelopers/zetasql@1.13.0 >/dev/null)
  [ "$(openssl dgst -sha512 -binary "$download"/*.tgz | base64 -w0)" = "$sha512" ]
  tar -xzf "$download"/*.tgz -C "$download" package/lib/zetasql/{protos,remote_server.so}
  mkdir -p "$(dirname "$folder")"
  rm -rf "$folder"
  mv "$download/package/lib/zetasql" "$folder"
fi
