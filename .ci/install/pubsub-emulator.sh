# Google's Pub/Sub emulator, a Java program. The package comes from the apt repository of the Google Cloud CLI.
missing=()
command -v java >/dev/null || missing+=(default-jre-headless)
dpkg -s google-cloud-cli-pubsub-emulator &>/dev/null || missing+=(google-cloud-cli-pubsub-emulator)
if [ ${#missing[@]} -gt 0 ]; then
  apt-get update
  apt-get install -y "${missing[@]}"
fi
