# shellcheck shell=sh disable=SC2030,SC2031,SC2034,SC2154 # the files of this folder share their variables
# Lists folders. These functions are sent with each request that calls them, since most runs need none.

# gp_walk INDEX FOLDER DEPTH ALGORITHM reports what is below a folder. It follows no link, and a DEPTH of 0 is no limit.
gp_walk() (
	gp_enter "$2" || exit 0
	gp_depth=$3 gp_limit='' gp_context=''
	[ "$3" = 0 ] || gp_limit="-maxdepth $3"
	case $gp_format in *%C*) gp_context=%Z ;; esac
	if ! gp_survey; then
		gp_say partial
		gp_list . 1
		gp_say "names $1"
		exit 0
	fi
	gp_say "entries $1"
	[ -n "$4" ] || exit 0
	# shellcheck disable=SC2086 # the limit is two words or none
	find . $gp_limit -type f ! -path '*[\\[:cntrl:]]*' -exec "$4sum" {} +
	gp_say "sums $1"
)

# gp_survey describes each entry with GNU's find. It fails for any other, and if that has left out more than it had to.
gp_survey() {
	# shellcheck disable=SC2086 # the limit is two words or none
	gp_error=$(find . -mindepth 1 $gp_limit \
		\( -readable -printf r -o -true \) \( -writable -printf w -o -true \) \( -executable -printf x -o -true \) \
		-printf "/%y/%m/%U/%G/%s/%b/%i/%D/%n/%A@/%T@/%C@/$gp_context\\0%P\\0%l\\0" 2>&1 >&8) && return
	[ -n "$gp_error" ] || return
	printf '%s\n' "$gp_error" | while IFS= read -r gp_line; do
		case $gp_line in
		"find: '."*': Permission denied' | "find: '."*': No such file or directory') ;;
		*) exit 1 ;;
		esac
	done
}

# gp_list FOLDER LEVEL prints names, and starts no program. A pattern that matches nothing is printed too.
gp_list() {
	set -- "$(($2 + 1))" "$1"/* "$1"/.[!.]* "$1"/..?*
	printf '%s\000' "$@"
	[ "$gp_depth" = 0 ] || [ "$1" -le "$gp_depth" ] || return 0
	for gp_entry; do
		case $gp_entry in ./*) [ -L "$gp_entry" ] || [ ! -d "$gp_entry" ] || gp_list "$gp_entry" "$1" ;; esac
	done
}
