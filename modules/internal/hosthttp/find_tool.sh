# shellcheck shell=sh
# Names a program that can download without following a redirect, and that verifies certificates. BusyBox's wget can do neither.
tool=
if curl -q --version; then
	tool=curl
elif python3 -I -c 'import ssl, urllib.request'; then
	tool=python3
elif wget --version | grep '^GNU Wget 1\.'; then
	tool=wget
fi >/dev/null 2>&1
echo "$tool"
