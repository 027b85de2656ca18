#!/usr/bin/env bash
# Installs packages from conda-forge into a new folder.
set -euo pipefail
folder=${1:?Usage: scripts/conda-create.sh FOLDER PACKAGE...}
shift

if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "Neap needs $* from conda-forge: install micromamba (or mamba, or conda) and run this again." >&2
  exit 1
fi
rm -rf "$folder"
exec "$conda" create --yes --quiet --prefix "$folder" --channel conda-forge --override-channels "$@"
