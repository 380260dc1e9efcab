#!/usr/bin/env bash
# Installs Hamster globally in a new folder, as a user would, and runs its main job from there.
#
#   .ci/install.sh FOLDER           from a tarball of this checkout
#   .ci/install.sh FOLDER GIT_URL   from that repository
set -euo pipefail

mkdir "${1:?Name a folder that does not exist yet.}"
folder=$(cd "$1" && pwd -P)
cd "$(dirname "$0")/.."

if [ $# -ge 2 ]; then
  # From npm 12 on, a git URL needs this flag.
  package=(--allow-git=root "$2")
else
  npm pack --silent --pack-destination "$folder" > /dev/null
  package=("$folder"/*.tgz)
fi
(cd "$folder" && npm install --global --prefix "$folder" --no-audit --no-fund "${package[@]}")
du -sh "$folder/lib/node_modules/hamster-agent/"
"$folder/bin/hamster" --version

# Between them these use every file that the bundle loads from outside itself and needs no service.
HAMSTER_TEST_LAUNCHER=$(realpath "$folder/bin/hamster") npx vitest run \
  test/e2e/{main-job,diagnostics,demo,library,package}
