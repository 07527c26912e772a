#!/usr/bin/env bash
# Gets the binary that belongs to this copy of the action, and names it in the
# step's output "binary".
#
#   install.sh download   from the release with the action's tag; no output if there is none
#   install.sh build      from the action's own source
set -euo pipefail

dir=$(mktemp -d "$RUNNER_TEMP/blitz-bin.XXXXXX")

fail() {
  echo "::error::$1"
  exit 1
}

download() {
  [[ ${ACTION_REF:-} =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ && -n ${ACTION_REPOSITORY:-} ]] || exit 0
  local os arch
  case $RUNNER_OS in
    Linux) os=linux ;;
    macOS) os=darwin ;;
    *) fail "Blitz's action needs a Linux or macOS runner, where commands can be sandboxed." ;;
  esac
  case $RUNNER_ARCH in
    X64) arch=amd64 ;;
    ARM64) arch=arm64 ;;
    *) exit 0 ;;
  esac
  local release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
  local archive=blitz_${ACTION_REF#v}_${os}_$arch.tar.gz
  local fetch=(curl --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300)

  local status
  status=$("${fetch[@]}" --output "$dir/checksums.txt" --write-out '%{http_code}' "$release/checksums.txt")
  [[ $status == 200 ]] || exit 0
  "${fetch[@]}" --fail --output "$dir/$archive" "$release/$archive"

  local hash=(sha256sum) expected actual
  command -v sha256sum >/dev/null || hash=(shasum -a 256)
  expected=$(awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' "$dir/checksums.txt")
  actual=$("${hash[@]}" <"$dir/$archive")
  [[ ${actual%% *} == "$expected" ]] || fail "$archive does not match the release's checksums.txt, so it was not run."
  tar -xzf "$dir/$archive" -C "$dir" blitz
}

build() {
  # The image of a hosted runner has Go in its tool cache, and any Go fetches the toolchain that go.mod names.
  local go
  go=$(command -v go || find "${RUNNER_TOOL_CACHE:-/nonexistent}/go" -maxdepth 4 -path '*/bin/go' 2>/dev/null | sort -V | tail -n 1) || true
  [[ -n $go ]] || fail "Building Blitz needs Go. Use the action at a release's tag, or run actions/setup-go first."
  cd "$GITHUB_ACTION_PATH"
  env -u GOOS -u GOARCH CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off "$go" build -buildvcs=false -o "$dir/blitz" ./cmd/blitz
}

case ${1:-} in
  download) download ;;
  build) build ;;
  *) fail "Usage: install.sh download|build" ;;
esac
echo "binary=$dir/blitz" >>"$GITHUB_OUTPUT"
