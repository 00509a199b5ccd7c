#!/bin/sh
# Prints each file that the patterns match as a section: its path, and its bytes in base64.
IFS=
for pattern; do
	for file in $pattern; do
		[ -f "$file" ] || continue
		printf '@@%s\n' "$file"
		base64 <"$file" || exit
	done
done
echo @@apt-key
command -v apt-key
echo @@codename
sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
exit 0
