#!/bin/sh
# The call comes on stdin as JSON. Exit status 2 refuses it.
if grep -q -e '--no-verify'; then
	echo "mend the lint instead of skipping the checks" >&2
	exit 2
fi
