#!/usr/bin/env bash
# Signs what make dist built, and adds the public key and an install script that
# knows it. Usage: sign.sh DIST-DIR RELEASES-URL
# COSIGN_PRIVATE_KEY and COSIGN_PASSWORD hold what cosign generate-key-pair made.
set -euo pipefail
dist=${1:?usage: sign.sh DIST-DIR RELEASES-URL} url=${2:?usage: sign.sh DIST-DIR RELEASES-URL}
: "${COSIGN_PRIVATE_KEY:?set it to the content of cosign.key, from cosign generate-key-pair}"

# A bare signature, with no transparency log, can be checked offline and by openssl.
cosign sign-blob --yes --key env://COSIGN_PRIVATE_KEY \
	--new-bundle-format=false --use-signing-config=false --tlog-upload=false \
	--output-signature "$dist/checksums.txt.sig" "$dist/checksums.txt" >/dev/null
cosign public-key --key env://COSIGN_PRIVATE_KEY >"$dist/cosign.pub"

while IFS= read -r line; do
	case $line in
	"url=''") printf "url='%s'\n" "$url" ;;
	"release_key=''") printf "release_key='%s'\n" "$(cat "$dist/cosign.pub")" ;;
	*) printf '%s\n' "$line" ;;
	esac
done <"$(dirname "$0")/install.sh" >"$dist/install.sh"
