# shellcheck shell=sh
# Answers questions about accounts. The arguments are pairs of a kind and a key, and a NUL ends each answer.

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

user=
while [ $# -gt 0 ]; do
	case $1 in
	passwd) user=$(from_anywhere passwd "$2") && printf %s "$user" ;;
	local-passwd) user=$(from_file passwd "$2") && printf %s "$user" ;;
	local-*) from_file "${1#local-}" "$2" ;;
	group | shadow) from_anywhere "$1" "$2" ;;
	home) home=${user%:*} && [ -e "${2:-${home##*:}}" ] && printf yes ;;
	tool) command -v "$2" ;;
	esac 2>/dev/null
	printf '\0'
	shift 2
done
