#!/bin/sh
# Unpacks an archive into STAGE/tree. Prints the tool's kind, then the names in the archive.
# Usage: STAGE ARCHIVE TAR_WORDS UNZIP_WORDS. An ARCHIVE of - is standard input; the words come quoted.
set -e
# A run that was killed leaves its stage behind.
find "${1%/*}/" -maxdepth 1 -name '.goplay.stage.*' -mtime +0 -exec rm -rf {} \; 2>/dev/null || :
(umask 077 && mkdir "$1")
cd "$1"
mkdir tree
if [ "$2" = - ]; then cat >archive; else ln -s "$2" archive; fi
magic=$(od -An -tx1 -N4 archive | tr -d ' \t')
echo "$magic"
if [ "${magic#504b0}" != "$magic" ]; then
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
	# BusyBox may be built without a sense for compression.
	case $magic in 1f8b*) z=z ;; 425a68*) z=j ;; fd377a58) z=J ;; *) z= ;; esac
	eval "tar -x${z}f archive -C tree $3" >&2
	tar "-t${z}f" archive
fi
