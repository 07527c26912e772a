#!/bin/sh
# Installs a release of Blitz, once its signature and checksum are verified.
set -eu

# A release's copy of this script has these two filled in.
url=''
release_key=''

usage() {
	cat <<-END
		usage: install.sh [--version X.Y.Z] [--dir DIR] [--url RELEASES-URL] [--key FILE]

		  --version  the release to install (default: the latest)
		  --dir      where blitz and the link blitz-claude go (default: ~/.local/bin)
		  --url      such as https://github.com/OWNER/blitz/releases, or a mirror of it
		  --key      the cosign public key that must have signed the release
	END
}

fail() {
	echo "install.sh: $*" >&2
	exit 1
}

fetch() {
	curl --fail --silent --show-error --location --proto-redir =https --retry 3 \
		--connect-timeout 30 --max-time 600 --output "$scratch/$2" "$1/$2" ||
		fail "could not download $1/$2"
}

platform() {
	case $(uname -s) in
	Linux) system=linux ;;
	Darwin) system=darwin ;;
	*) fail "this script is for Linux and macOS; on Windows, unpack the release's zip" ;;
	esac
	case $(uname -m) in
	x86_64 | amd64) echo "${system}_amd64" ;;
	aarch64 | arm64) echo "${system}_arm64" ;;
	*) fail "no release is built for $(uname -m); use make install in a clone" ;;
	esac
}

# All the work is in a function, so a download of this script that is cut short runs nothing.
main() {
	version='' dir='' key=''
	while [ $# -gt 0 ]; do
		case $1 in
		-h | --help) usage && exit ;;
		--*=*) option=${1%%=*} value=${1#*=} ;;
		*) option=$1 value=${2-} && shift $(($# > 1)) ;;
		esac
		shift
		case $option in
		--version) version=${value#v} ;;
		--dir) dir=$value ;;
		--url) url=$value ;;
		--key) key=$value ;;
		*) fail "unknown option $option; see --help" ;;
		esac
		[ -n "$value" ] || fail "$option needs a value"
	done
	dir=${dir:-$HOME/.local/bin} url=${url%/}
	[ -n "$url" ] || fail "say where the releases are with --url"
	[ -n "$key$release_key" ] || fail "name the project's public key with --key cosign.pub"
	[ -z "$key" ] || [ -r "$key" ] || fail "cannot read the key $key"
	for program in curl openssl tar; do
		command -v "$program" >/dev/null || fail "$program is needed; install it and try again"
	done
	platform=$(platform)

	scratch=$(mktemp -d)
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 1' HUP INT TERM
	if [ -z "$key" ]; then
		key=$scratch/cosign.pub
		printf '%s\n' "$release_key" >"$key"
	fi

	release=$url/latest/download
	[ -z "$version" ] || release=$url/download/v$version
	fetch "$release" checksums.txt
	fetch "$release" checksums.txt.sig
	{
		tr -d '\r\n' <"$scratch/checksums.txt.sig" | openssl base64 -d -A >"$scratch/signature" &&
			openssl dgst -sha256 -verify "$key" -signature "$scratch/signature" "$scratch/checksums.txt"
	} >/dev/null 2>&1 || fail "the signature of checksums.txt does not match the public key; nothing was installed"

	# The signed list names the version, so an older release cannot pass for the one asked for.
	signed=$(sed -n "s/^[0-9a-f]*  blitz_\(.*\)_$platform\.tar\.gz\$/\1/p" "$scratch/checksums.txt")
	[ -n "$signed" ] || fail "the release has no archive for $platform"
	[ "${version:-$signed}" = "$signed" ] || fail "asked for $version but was served $signed; nothing was installed"
	archive=blitz_${signed}_$platform.tar.gz
	fetch "$url/download/v$signed" "$archive"
	sum=$(openssl dgst -sha256 <"$scratch/$archive")
	grep -qxF "${sum##* }  $archive" "$scratch/checksums.txt" ||
		fail "the checksum of $archive is not the signed one; nothing was installed"

	tar -xzf "$scratch/$archive" -C "$scratch" blitz
	# A rename replaces even a running blitz, and never leaves half of one.
	{
		mkdir -p "$dir" && install -m 755 "$scratch/blitz" "$dir/.blitz.$$" &&
			mv -f "$dir/.blitz.$$" "$dir/blitz" && ln -sf blitz "$dir/blitz-claude"
	} || fail "could not write to $dir; choose another folder with --dir"

	echo "Installed Blitz $signed as $dir/blitz"
	case :$PATH: in
	*:"$dir":*) ;;
	*) echo "Add $dir to your PATH to run it as blitz." ;;
	esac
}

main "$@"
