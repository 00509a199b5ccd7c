#!/bin/sh
# Lists the installed packages of the first package manager named that has any, or with $1 = all, of each.
strategy=$1
shift
for manager; do
	case $manager in
	apt) list=$(dpkg-query -W -f '${Package}\t${Architecture}\t${Version}\t${Status}\t${Section}\n') ;;
	rpm) list=$(rpm -qa --qf '%{NAME}\t%{VERSION}\t%{RELEASE}\t%{EPOCH}\t%{ARCH}\n') ;;
	apk) list=$(apk info -v) ;;
	esac 2>/dev/null
	[ -n "$list" ] || continue
	printf '@@%s\n%s\n' "$manager" "$list"
	if [ "$manager" = apt ]; then
		echo @@architecture
		dpkg --print-architecture
		echo @@releases
		apt-cache policy
		echo @@policy
		dpkg-query -W -f '${Package}:${Architecture}\n' | xargs apt-cache policy --
	fi
	[ "$strategy" = all ] || break
done
exit 0
