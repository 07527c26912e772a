#!/bin/sh
faults=$(grep -rnIHE --exclude-dir=.git '[[:blank:]]+$' -- "${@:-.}" | cut -d: -f1,2)
echo "${faults:-No faults.}"
