#!/bin/sh
# What is installed below the root $1, and which packages provide each of the other arguments.
root=$1
shift
echo @@tools
for tool in dnf yum dnf5; do
	if path=$(command -v "$tool"); then printf '%s\t%s\n' "$tool" "$(readlink -f "$path")"; fi
done
query() { rpm --root "$root" --nodigest --nosignature -q --qf '%{NAME}\t%{EPOCHNUM}\t%{VERSION}\t%{RELEASE}\t%{ARCH}\n' "$@"; }
echo @@packages
query --all || exit
for capability; do
	printf '@@provides %s\n' "$capability"
	query --whatprovides -- "$capability" 2>/dev/null
done
exit 0
