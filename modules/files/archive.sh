#!/bin/sh
# Usage: ACTION KIND TOOL DEST SOURCE
# KIND "tree" packs the names on standard input, which are quoted for the shell and lie below the folder SOURCE.
# KIND "file" compresses the file SOURCE. TOOL is gzip, bzip2, xz or cat.
# ACTION "write" makes DEST; "print" writes to standard output; "compare" prints "same" if DEST has that content.
action=$1 kind=$2 tool=$3 dest=$4 source=$5
command -v "$tool" >/dev/null || { echo "$tool is not installed" >&2; exit 1; }
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
mkdir "$work/members"
names=$(cat)

# shellcheck disable=SC2120 # it sets its own arguments
pack() {
	eval "set -- $names"
	if [ "$kind" = file ]; then
		cat <"$source"
	elif [ $# = 0 ]; then
		dd if=/dev/zero bs=10240 count=1 2>/dev/null
	elif tar --version 2>/dev/null | grep -q 'GNU tar'; then
		# GNU tar exits with 1 for a file that changed while it was read, as logs do.
		printf '%s\0' "$@" | tar -cf - -C "$source" --no-recursion --null -T - || [ $? = 1 ]
	else
		tar -cf - -C "$source" --no-recursion -- "$@"
	fi || : >"$work/failed"
}

unpack() {
	if [ "$tool" = cat ]; then cat; else "$tool" -dc; fi <"$dest" 2>/dev/null
}

listing() { tar -tvf - | tr -s ' '; }

# same compares what a filter makes of the wanted content and of the present one.
same() {
	[ "$(pack | "$@" | sort | sha1sum)" = "$(unpack | "$@" 2>/dev/null | sort | sha1sum)" ]
}

case $action in
print) pack ;;
write) (umask 077 && pack | "$tool" >"$dest") || exit ;;
compare)
	# Another program's archive of the same files has other bytes, so its members are compared too.
	# shellcheck disable=SC2016
	if same sha1sum || { [ "$kind" = tree ] && same listing &&
		same tar -xf - -C "$work/members" --to-command='echo "$TAR_FILENAME $(sha1sum)"'; }; then
		echo same
	fi
	;;
esac
[ ! -e "$work/failed" ]
