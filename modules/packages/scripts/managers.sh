#!/bin/sh
# Lists the host's package managers, its own first: Debian can have dnf installed, and Fedora apt.
echo @@managers
if [ -e /etc/debian_version ]; then echo apt; fi
for tool in dnf5 dnf yum zypper apk pacman apt pkg emerge; do
	if command -v "$tool" >/dev/null; then echo "$tool"; fi
done
