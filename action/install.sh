#!/usr/bin/env bash
# Gets the binary that belongs to this copy of the action, and names it in the
# step's output "binary".
#
#   install.sh download   INSTALLED if that is set, or else from the release at the
#                         action's commit; no output if there is none
#   install.sh build      from the action's own source
set -euo pipefail

dir=$(mktemp -d "$RUNNER_TEMP/blitz-bin.XXXXXX")
binary=$dir/blitz
version_pattern='^v[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.-]+)?$'
token=${RELEASE_TOKEN:-${JOB_TOKEN:-}}

fail() {
  echo "::error::$1"
  exit 1
}

# no_release ends the step without an output, so that the next one builds.
no_release() {
  echo "Blitz will be built from source: $1."
  exit 0
}

fetch() {
  curl --silent --fail --location --retry 3 --connect-timeout 20 --max-time 300 "$@"
}

# The token is in no argument, where other processes could read it.
fetch_with_token() {
  fetch --header @- "$@" <<<"Authorization: Bearer $token"
}

list_refs() {
  local header=
  [[ -z $token ]] || header="Authorization: Basic $(printf 'x-access-token:%s' "$token" | base64 | tr -d '\n')"
  # In the workspace, the checkout's settings could add a second header.
  GIT_TERMINAL_PROMPT=0 GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=http.extraHeader GIT_CONFIG_VALUE_0=$header \
    git -C "$dir" -c http.lowSpeedLimit=1 -c http.lowSpeedTime=60 ls-remote --heads --tags "$GITHUB_SERVER_URL/$ACTION_REPOSITORY.git"
}

# release_tags prints the versions at the commit that a hash, a tag such as v1 or a branch names.
release_tags() {
  list_refs | awk -v ref="$ACTION_REF" -v pattern="$version_pattern" '
    # An annotated tag has a second line, with its commit.
    { sub(/\^[{][}]$/, "", $2); commits[$2] = $1 }
    END {
      wanted = tolower(ref)
      if (("refs/heads/" ref) in commits) wanted = commits["refs/heads/" ref]
      if (("refs/tags/" ref) in commits) wanted = commits["refs/tags/" ref]
      if (length(ref) == 40 && ref ~ /^[0-9a-fA-F]+$/) wanted = tolower(ref)
      for (name in commits) {
        tag = name
        if (commits[name] == wanted "" && sub(/^refs\/tags\//, "", tag) && tag ~ pattern) print tag
      }
    }' | sort
}

# get_public and get_private save a file of a release: TAG NAME.
get_public() {
  fetch --output "$dir/$2" "$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$1/$2"
}

# GitHub serves a private release only through its API. Gitea's has no such url, and takes the token at the usual one.
get_private() {
  [[ -n $token ]] || return 1
  local address
  address=$(fetch_with_token "$GITHUB_API_URL/repos/$ACTION_REPOSITORY/releases/tags/$1" |
    jq --exit-status --raw-output --arg name "$2" '.assets[] | select(.name == $name) | .url // .browser_download_url') || return 1
  fetch_with_token --header 'Accept: application/octet-stream' --output "$dir/$2" "$address"
}

# unpack fails if the release cannot be seen this way, and ends the job if it is damaged: GETTER TAG ARCHIVE.
unpack() {
  local get=$1 tag=$2 archive=$3 expected actual hash=(sha256sum)
  "$get" "$tag" checksums.txt || return 1
  expected=$(awk -v name="$archive" '$2 == name || $2 == "*" name { print $1 }' "$dir/checksums.txt")
  [[ -n $expected ]] || return 1 # such as a page to sign in
  "$get" "$tag" "$archive" || fail "$archive could not be downloaded from the release $tag. Run the job again."
  command -v sha256sum >/dev/null || hash=(shasum -a 256)
  actual=$("${hash[@]}" <"$dir/$archive")
  [[ ${actual%% *} == "$expected" ]] || fail "$archive does not match the release's checksums.txt, so it was not run."
  tar -xzf "$dir/$archive" -C "$dir" blitz || fail "$archive holds no blitz."
}

download() {
  local os arch
  case $RUNNER_OS in
    Linux) os=linux ;;
    macOS) os=darwin ;;
    *) fail "Blitz's action needs a Linux or macOS runner, where commands can be sandboxed." ;;
  esac
  if [[ -n ${INSTALLED:-} ]]; then
    binary=$(type -P -- "$INSTALLED") || fail "The input binary names no program on this runner. Give its path, or a name on PATH."
    return
  fi
  case $RUNNER_ARCH in
    X64) arch=amd64 ;;
    ARM64) arch=arm64 ;;
    *) no_release "there is no release for $RUNNER_ARCH" ;;
  esac
  [[ -n ${ACTION_REF:-} && -n ${ACTION_REPOSITORY:-} ]] || no_release "the action is a local one"
  # Gitea takes actions from other servers, and here the same name may be a stranger's.
  if [[ -z ${RELEASE_TOKEN:-} && (${GITEA_ACTIONS:-} == true || ${GITHUB_API_URL:-} == */api/v1) ]]; then
    no_release "set release-token if this server has the action's release"
  fi

  local tags=$ACTION_REF tag archive
  if [[ ! $ACTION_REF =~ $version_pattern ]]; then
    tags=$(release_tags) || no_release "the action's tags cannot be listed; if it is private, set release-token"
  fi
  for tag in $tags; do
    archive=blitz_${tag#v}_${os}_$arch.tar.gz
    if unpack get_public "$tag" "$archive" || unpack get_private "$tag" "$archive"; then
      return
    fi
  done
  no_release "$ACTION_REF has no release that this job can see; a private one needs release-token and jq"
}

build() {
  # The image of a hosted runner has Go in its tool cache, and any Go fetches the toolchain that go.mod names.
  local go
  go=$(command -v go || find "${RUNNER_TOOL_CACHE:-/nonexistent}/go" -maxdepth 4 -path '*/bin/go' 2>/dev/null | sort -V | tail -n 1) || true
  [[ -n $go ]] || fail "Building Blitz needs Go. Use the action at a release, set its input binary, or run actions/setup-go first."
  cd "$GITHUB_ACTION_PATH"
  env -u GOOS -u GOARCH CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off "$go" build -buildvcs=false -o "$binary" ./cmd/blitz
}

case ${1:-} in
  download) download ;;
  build) build ;;
  *) fail "Usage: install.sh download|build" ;;
esac
echo "binary=$binary" >>"$GITHUB_OUTPUT"
