#!/usr/bin/env bash
# A Docker engine for the tests alone, on its own socket, with an image that needs no registry.
#
#   .ci/docker.sh start FOLDER [USER]   prints the variables that the tests need, for `eval`
#   .ci/docker.sh stop FOLDER
#
# Run it as root. The socket gives root's power, so besides root only USER's group may use it.
set -euo pipefail

image=hamster-test:latest

fail() {
  echo "docker.sh: $1" >&2
  exit "${2:-1}"
}

client() {
  env -u DOCKER_CONTEXT -u DOCKER_TLS_VERIFY docker --host "unix://$socket" "$@"
}

install_missing() {
  local missing=()
  command -v dockerd > /dev/null || missing+=(docker.io)
  command -v busybox > /dev/null || missing+=(busybox-static)
  [ ${#missing[@]} -gt 0 ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The pid file may be stale, and its id another program's by now.
is_running() {
  pid=$(cat "$folder/pid" 2> /dev/null) && grep -qaF "$socket" "/proc/$pid/cmdline" 2> /dev/null
}

start_engine() {
  # Its own settings, key and namespaces keep it apart from any engine that the machine has.
  echo "{\"deprecated-key-path\": \"$folder/key.json\"}" > "$folder/daemon.json"
  dockerd --version | grep -q 'version 20\.' || echo '{}' > "$folder/daemon.json"
  rm -f "$folder/pid"
  setsid dockerd --config-file "$folder/daemon.json" --host "unix://$socket" --group "$1" \
    --data-root "$folder/data" --exec-root "$folder/exec" --pidfile "$folder/pid" \
    --containerd-namespace hamster-test --containerd-plugins-namespace hamster-test-plugins \
    --bridge=none --iptables=false --ip-forward=false --ip-masq=false \
    < /dev/null > "$folder/log" 2>&1 &
  for _ in $(seq 120); do
    client info > /dev/null 2>&1 && return
    sleep 0.5
  done
  tail "$folder/log" >&2
  fail "the engine did not start; see $folder/log"
}

start() {
  install_missing
  chmod 755 "$folder"
  is_running || start_engine "$(id -gn "$1")"
  client image inspect "$image" > /dev/null 2>&1 ||
    bash "$(dirname "$0")/test-image.sh" "$folder/image" | client import - "$image"
}

stop() {
  is_running || return 0
  kill "$pid"
  for _ in $(seq 120); do
    is_running || break
    sleep 0.5
  done
  is_running && fail "the engine (process $pid) did not stop"
  # The engine leaves this behind after a container on the host's network.
  umount "$folder/exec/netns/default" 2> /dev/null || true
}

[[ $# -ge 2 && $1 =~ ^(start|stop)$ ]] || fail 'usage: docker.sh start FOLDER [USER] | stop FOLDER' 2
[ "$(id -u)" = 0 ] || fail 'run this as root'
PATH=$PATH:/usr/sbin:/sbin
mkdir -p "$2"
folder=$(realpath "$2")
socket=$folder/docker.sock

if [ "$1" = stop ]; then
  stop
else
  start "${3:-root}" >&2
  printf 'export HAMSTER_TEST_DOCKER_SOCKET=%q\nexport HAMSTER_TEST_DOCKER_IMAGE=%q\n' "$socket" "$image"
fi
