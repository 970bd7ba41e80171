# What checks deploy/. promtool is taken out of Debian's package, since installing that would start a server.
tools=$PWD/node_modules/.cache/deploy
mkdir -p "$tools"
apt-get update
command -v systemd-analyze >/dev/null || apt-get install -y --no-install-recommends systemd
if [ ! -x "$tools/promtool" ]; then
  (cd "$tools" && apt-get download prometheus && dpkg -x prometheus_*.deb unpacked && mv unpacked/usr/bin/promtool .)
  rm -r "$tools"/unpacked "$tools"/prometheus_*.deb
fi
python3 -m venv "$tools/python"
"$tools/python/bin/pip" install --quiet kubernetes-validate==1.37.0
npm install --prefix "$tools" --ignore-scripts --no-audit --no-fund dockerfile-utils@0.16.3
