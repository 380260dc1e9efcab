#!/usr/bin/env bash
# Gathers the toolchains that test/e2e/twin.test.ts runs, so that the test itself needs no network.
# It needs npm, python3 with venv, Rust, Go and Maven.
#
#   eval "$(bash .ci/twin-tools.sh /tmp/twin-tools)"
set -euo pipefail

fixtures=$(cd "$(dirname "$0")/../test/fixtures/twin" && pwd)
mkdir "${1:?Name a folder that does not exist yet.}"
folder=$(cd "$1" && pwd -P)

{
  npm install --global --prefix "$folder/node" pnpm@10 prettier@3
  python3 -m venv "$folder/python"
  "$folder/python/bin/pip" install --quiet uv
  "$folder/python/bin/pip" download --quiet --dest "$folder/wheels" six==1.16.0
  cp -R "$fixtures/maven" "$folder/maven-project"
  mvn --batch-mode --quiet --file "$folder/maven-project" -Dmaven.repo.local="$folder/maven" clean package
} >&2

# Version managers' shims look in the real home, so the programs behind them come first.
path=$folder/node/bin:$folder/python/bin:$(rustc --print sysroot)/bin:$(go env GOROOT)/bin
printf 'export HAMSTER_TEST_TWIN_TOOLS=%q HAMSTER_TEST_TWIN_PATH=%q\n' "$folder" "$path"
