# shellcheck shell=sh
# Answers questions about accounts. Each argument is KIND:KEY. Its echo and its answer each stand between NULs.

from_file() {
	key=$2 awk -F: -v database="$1" \
		'ENVIRON["key"] == "" || $1 "" == ENVIRON["key"] || database == "group" && $3 "" == ENVIRON["key"]' "/etc/$1"
}

# Not every getent knows "--", or the shadow database.
from_anywhere() {
	case $2 in
	-*) from_file "$@" ;;
	*) getent "$1" ${2:+"$2"} || [ $? = 2 ] || from_file "$@" ;;
	esac
}

user='' described=''
find_user() {
	[ "$described" != "$1:$2" ] || return 0
	described=$1:$2
	case $1 in
	passwd) user=$(from_anywhere passwd "$2") ;;
	*) user=$(from_file passwd "$2") ;;
	esac || user=
}

for question; do
	kind=${question%%:*} name=${question#*:}
	printf '\0%s\0' "$question"
	case $kind in
	passwd | local-passwd) find_user "$kind" "$name" && printf %s "$user" ;;
	home-passwd | home-local-passwd) find_user "${kind#home-}" "$name" && home=${user%:*} && [ -e "${home##*:}" ] && printf yes ;;
	home) [ -e "$name" ] && printf yes ;;
	local-*) from_file "${kind#local-}" "$name" ;;
	group | shadow) from_anywhere "$kind" "$name" ;;
	tool) command -v "$name" ;;
	esac 2>/dev/null
done
printf '\0'
