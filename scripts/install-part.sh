#!/usr/bin/env bash
# Installs one of the programs that only the slow tests and the demo with real kubelets
# need, into .parts/NAME, and prints that folder. Nothing outside the checkout changes.
set -euo pipefail
name=${1:?Usage: scripts/install-part.sh NAME}

case $name in
  buildah) source=debian packages=(buildah debootstrap) ;;
  cloud-init) source=debian packages=(cloud-init) ;;
  containers) source=debian packages=(containerd runc containernetworking-plugins busybox-static) ;;
  ignition) source=debian packages=(ignition) ;;
  kubernetes-1.30) source=conda packages=(kubernetes-server=1.30.3) ;;
  moto) source=conda packages=(moto=5.1.22 flask flask-cors jsonpath-ng) ;;
  neap-0.1.0) source=git packages=(2db2670) ;;
  prometheus) source=debian packages=(prometheus) ;;
  *) echo "There is no part named $name." >&2; exit 2 ;;
esac

root=$(cd "$(dirname "$0")/.." && pwd)
parts=$(cd "$root" && mkdir -p .parts && cd .parts && pwd -P)
folder=$parts/$name

from_conda() {
  "$root/scripts/conda-create.sh" "$folder" "${packages[@]}"
}

# The packages, and those of their dependencies that this machine lacks, are unpacked and not
# installed, so this needs no root and starts no service.
from_debian() {
  command -v apt-get >/dev/null || { echo "$name needs ${packages[*]} from Debian, and there is no apt-get." >&2; exit 1; }
  local apt=$folder/.apt deb
  mkdir -p "$apt/lists/partial" "$apt/archives/partial"
  local options=(-qq -o "Dir::State::lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update
  apt-get "${options[@]}" install --yes --reinstall --download-only --no-install-recommends "${packages[@]}"
  for deb in "$apt"/archives/*.deb; do dpkg --extract "$deb" "$folder"; done
  rm -rf "$apt"
}

# An earlier release of Neap, built from this checkout's history.
from_git() {
  mkdir "$folder"
  git -C "$root" archive "${packages[0]}" | tar -x -C "$folder"
  (cd "$folder" && npm ci --ignore-scripts --loglevel=error && npm run --silent build)
}

# Several test files may ask for the same part at once.
exec 9>"$folder.lock"
flock 9
if [[ $(cat "$folder/.wanted" 2>/dev/null) != "${packages[*]}" ]]; then
  echo "Installing ${packages[*]} into .parts/$name ..." >&2
  rm -rf "$folder"
  "from_$source" >&2
  echo "${packages[*]}" >"$folder/.wanted"
fi
echo "$folder"
