#!/bin/sh
# Prints each migration with its first line.
for file in db/*.sql; do
	echo "$file: $(head -n 1 "$file")"
done
