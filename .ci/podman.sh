#!/usr/bin/env bash
# A Podman service for the tests alone, with its own socket and storage, and the tests' image.
#
#   .ci/podman.sh start FOLDER   prints the variables that the tests need, for `eval`
#   .ci/podman.sh stop FOLDER
#
# Run it as root, with Debian's podman, runc, catatonit and busybox-static installed.
set -euo pipefail

image=hamster-test:latest

fail() {
  echo "podman.sh: $1" >&2
  exit "${2:-1}"
}

# The pid file may be stale, and its id another program's by now.
is_running() {
  pid=$(cat "$folder/pid" 2> /dev/null) && grep -qaF "$socket" "/proc/$pid/cmdline" 2> /dev/null
}

write_settings() {
  # By default Podman wants systemd, higher limits than a machine in a container may have, and crun,
  # which refuses a machine with both versions of cgroups.
  cat > "$CONTAINERS_CONF" << END
[containers]
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
END
  # The registry that a test serves on loopback has no TLS.
  printf '[[registry]]\nlocation = "127.0.0.1"\ninsecure = true\n' > "$CONTAINERS_REGISTRIES_CONF"
}

start() {
  write_settings
  "${podman[@]}" image exists "$image" ||
    bash "$(dirname "$0")/test-image.sh" "$folder/image" | "${podman[@]}" import --quiet - "$image"
  is_running && return
  rm -f "$socket"
  setsid "${podman[@]}" system service --time 0 "unix://$socket" < /dev/null > "$folder/log" 2>&1 &
  echo $! > "$folder/pid"
  for _ in $(seq 120); do
    [ -S "$socket" ] && return
    sleep 0.5
  done
  tail "$folder/log" >&2
  fail "the service did not start; see $folder/log"
}

stop() {
  is_running || return 0
  "${podman[@]}" rm --all --force --time 0 > /dev/null
  kill "$pid"
  for _ in $(seq 120); do
    is_running || break
    sleep 0.5
  done
  ! is_running || fail "the service (process $pid) did not stop"
}

[[ $# -eq 2 && $1 =~ ^(start|stop)$ ]] || fail 'usage: podman.sh start FOLDER | stop FOLDER' 2
[ "$(id -u)" = 0 ] || fail 'run this as root'
mkdir -p "$2"
folder=$(realpath "$2")
socket=$folder/podman.sock
export CONTAINERS_CONF=$folder/containers.conf CONTAINERS_REGISTRIES_CONF=$folder/registries.conf
podman=(podman --root "$folder/data" --runroot "$folder/run" --tmpdir "$folder/tmp"
  --network-config-dir "$folder/networks")

if [ "$1" = stop ]; then
  stop
  # Podman leaves this mount behind, and a container's late clean-up can make it again.
  while umount --lazy "$folder/data/overlay" 2> /dev/null; do :; done
else
  start >&2
  printf 'export HAMSTER_TEST_DOCKER_SOCKET=%q\nexport HAMSTER_TEST_DOCKER_IMAGE=%q\n' "$socket" "$image"
fi
