#!/bin/sh
# What dpkg knows of the packages named, and the age of apt's lists. None of this loads apt's cache, which is slow.
echo @@architecture
dpkg --print-architecture || exit
echo @@now
date +%s
echo @@updated
updated=/var/lib/apt/periodic/update-success-stamp
[ -e $updated ] || updated=/var/lib/apt/lists
stat -c %Y $updated 2>/dev/null
echo @@lists
for list in /var/lib/apt/lists/*_*; do [ ! -e "$list" ] || echo yes; break; done
echo @@aptitude
command -v aptitude
[ $# -gt 0 ] || exit 0
echo @@automatic
cat /var/lib/apt/extended_states 2>/dev/null
echo @@packages
dpkg-query -W -f '${Package}\t${Architecture}\t${Version}\t${Status}\n' -- "$@"
# 1 says only that a name is unknown.
[ $? -le 1 ]
