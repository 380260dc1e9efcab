#!/usr/bin/env bash
# Prints a tar of an image's root, made of this machine's busybox, bash, git, node and npm.
#
#   .ci/test-image.sh FOLDER   the folder is made and removed again
set -euo pipefail

root=${1:?Name a folder to work in.}

# Copies a program into the image's root, with the libraries that it loads.
add_program() {
  local program library
  program=$(realpath "$(command -v "$1")")
  install -D "$program" "$root/usr/bin/$1"
  for library in $(ldd "$program" 2> /dev/null | grep -o '/[^ ]*'); do
    install -D "$library" "$root$library"
  done
}

rm -rf "$root"
mkdir -p "$root"/{etc,tmp,usr/bin,usr/lib}
ln -s usr/bin "$root/bin"
for name in busybox bash git node; do add_program "$name"; done
ln -s git "$root/usr/bin/git-upload-pack"
for name in $(busybox --list); do
  [ -e "$root/usr/bin/$name" ] || ln -s busybox "$root/usr/bin/$name"
done
cp -RL "$(dirname "$(realpath "$(command -v npm)")")/.." "$root/usr/lib/npm"
ln -s ../lib/npm/bin/npm-cli.js "$root/usr/bin/npm"
echo 'root:x:0:0::/root:/bin/sh' > "$root/etc/passwd"
echo 'root:x:0:' > "$root/etc/group"
tar -C "$root" -c .
rm -rf "$root"
