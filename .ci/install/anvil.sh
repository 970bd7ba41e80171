# Foundry's anvil, from its makers' npm package. At 43 MB it is too large for package.json.
npm install --prefix node_modules/.cache/anvil --ignore-scripts --no-audit --no-fund @foundry-rs/anvil@1.7.1
# The package's own launcher does not pass a kill on, so tests run the program itself.
program=$(realpath node_modules/.cache/anvil/node_modules/@foundry-rs/anvil-*/bin/anvil)
chmod +x "$program"
ln -sf "$program" node_modules/.cache/anvil/anvil
