#!/usr/bin/env bash
# Builds the sdist, and the wheel from it. Then installs the wheel, the sdist and the last commit
# (by a git URL), each in a new environment outside the checkout, and runs check_install.sh there.
# Needs uv and a C++20 compiler. PYTHON names the interpreter.
#
#   tools/check_release.sh [FOLDER_FOR_THE_SDIST_AND_WHEEL]
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Where it can, the check runs with no network at all.
offline=(unshare --map-root-user --net)
"${offline[@]}" true 2>/dev/null || offline=(env)

check() {
  echo "== $1"
  uv venv --quiet --no-project --python "$python" "$work/$1"
  uv pip install --quiet --python "$work/$1" --refresh-package tokmill "$2"
  PATH=$work/$1/bin:$PATH "${offline[@]}" bash "$checkout/tools/check_install.sh"
}

uv build --quiet --python "$python" --out-dir "$work/dist" "$checkout"
check wheel "$work"/dist/*.whl
check sdist "$work"/dist/*.tar.gz
check git "tokmill @ git+file://$checkout"

if (($#)); then mkdir -p "$1" && cp "$work"/dist/tokmill-* "$1"; fi
echo "The wheel, the sdist and the git URL all work."
