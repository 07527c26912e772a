#!/usr/bin/env bash
# Fixes the failing test of project/ in a scratch copy. Usage: run.sh [PATH-TO-BLITZ]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
blitz=$(command -v "${1:-blitz}") || { echo "no blitz at ${1:-blitz}; run make demo" >&2; exit 2; }
[[ $blitz == /* ]] || blitz=$PWD/$blitz

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$here/project" "$here/replies.jsonl" "$scratch"
cd "$scratch/project"

export BLITZ_HOME=$scratch/home

# A git hook that runs this script would otherwise point git at its own repository.
unset "${!GIT_@}"
git init --quiet
git add .

echo "The model is a script (examples/demo/replies.jsonl), so this needs no key."
echo "The tools, the sandbox and the --verify check are real."
echo
(
	PS4='$ '
	PATH=$(dirname "$blitz"):$PATH
	set -x
	blitz exec --model script/../replies.jsonl --permission-mode sandboxed \
		--setup 'go mod download' --verify 'go test ./...' 'Fix the failing test.'
) </dev/null
echo
git --no-pager diff
