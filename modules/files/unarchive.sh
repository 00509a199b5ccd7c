#!/bin/sh
# Unpacks an archive into STAGE/tree. Prints the tool's kind, then the names in the archive.
# Usage: STAGE ARCHIVE TAR_WORDS UNZIP_WORDS. An ARCHIVE of - is standard input; the words come quoted.
set -e
(umask 077 && mkdir "$1")
cd "$1"
mkdir tree
if [ "$2" = - ]; then cat >archive; else ln -s "$2" archive; fi
magic=$(od -An -tx1 -N2 archive | tr -d ' \t')
echo "$magic"
if [ "$magic" = 504b ]; then
	echo zip
	# In another locale, unzip garbles names that are not ASCII.
	export LC_ALL=C.UTF-8
	eval "unzip -o $4 -d tree" >&2 </dev/null
	unzip -l archive
elif tar --version 2>/dev/null | grep -q 'GNU tar'; then
	echo gnu
	eval "tar -xvf archive -C tree --show-transformed-names $3"
else
	echo tar
	eval "tar -xf archive -C tree $3" >&2
	tar -tf archive
fi
