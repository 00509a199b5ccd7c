# shellcheck shell=sh
# Prints whether the zone file $1 exists and is in use, and which tools can set it.
[ -f "$1" ] && echo available=yes
printf tool=
command -v timedatectl
printf '\nlink='
readlink /etc/localtime
echo
# shellcheck disable=SC3013 # every shell has it
{ [ "$1" -ef /etc/localtime ] || cmp -s "$1" /etc/localtime; } && echo same=yes
command -v dpkg-reconfigure >/dev/null && echo debian=yes
[ -d /etc/sysconfig ] && echo sysconfig=yes
