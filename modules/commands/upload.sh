#!/bin/sh
# Saves standard input as the program $1 in a new private folder, and prints that folder.
# The home folder comes first because /tmp is often mounted noexec.
PATH=$PATH:/usr/bin:/bin
umask 077
base=$HOME/.ansible/tmp
folder=$(mkdir -p "$base" 2>/dev/null && mktemp -d "$base/goplay-XXXXXXXXXX" 2>/dev/null) ||
	folder=$(mktemp -d "${TMPDIR:-/tmp}/goplay-XXXXXXXXXX") || exit
if cat >"$folder/$1" && chmod 700 "$folder/$1"; then
	printf %s "$folder"
else
	rm -rf "$folder"
	exit 1
fi
