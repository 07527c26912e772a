#!/bin/sh
# The call arrives on stdin as JSON. Exit 2 refuses it.
if grep -qi 'drop table'; then
	echo 'A migration here never drops a table; rename it instead.' >&2
	exit 2
fi
