#!/usr/bin/env bash
# install_python.sh FOLDER REQUIREMENTS: makes a virtual environment, and installs a list that it has not yet seen.
set -euo pipefail
folder=$1 requirements=$2
installed=$folder/installed-${requirements//\//-}

# An environment breaks when its interpreter is upgraded or its folder moves.
"$folder/bin/pip" --version &>/dev/null || python3 -m venv --clear "$folder"
cmp -s "$requirements" "$installed" && exit 0
echo "Installing $requirements into $folder" >&2
"$folder/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
cp "$requirements" "$installed"
