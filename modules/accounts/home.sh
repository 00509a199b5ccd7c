# shellcheck shell=sh
# Makes the home folder $1 for the owner $2 from the skeleton $3, unless it exists.
set -e
[ ! -e "$1" ] || exit 0
mkdir -p -- "$1"
[ ! -d "$3" ] || cp -RPp -- "$3/." "$1"
if [ -r /etc/login.defs ]; then
	mode=755
	while read -r setting number _; do
		case $setting in
		HOME_MODE) mode=$number && break ;;
		UMASK) mode=$(printf %o $((0777 & ~0$number))) ;;
		esac
	done </etc/login.defs
	chmod -- "$mode" "$1"
fi
chown -Rh -- "$2" "$1"
