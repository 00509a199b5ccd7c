# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Describes files. Paths are absolute. Each tool is started once for many paths, and not at all for missing ones.

# gp_look PATH... reports access rights, and fails if none of the paths exists. Like gp_sum, it notes the arguments
# that it picks as code for eval, since "set --" would copy them all for each one.
gp_look() {
	gp_picked='' gp_links='' gp_flags='' gp_count=0
	for gp_file; do
		gp_count=$((gp_count + 1)) gp_word=''
		if [ -L "$gp_file" ]; then gp_word=" \"\${$gp_count}\"" && gp_links=$gp_links$gp_word; fi
		if [ -e "$gp_file" ]; then
			gp_word=" \"\${$gp_count}\""
			[ ! -r "$gp_file" ] || gp_flags=${gp_flags}r
			[ ! -w "$gp_file" ] || gp_flags=${gp_flags}w
			[ ! -x "$gp_file" ] || gp_flags=${gp_flags}x
		elif gp_hidden "$gp_file"; then
			gp_flags=${gp_flags}d
		fi
		gp_flags=$gp_flags, gp_picked=$gp_picked$gp_word
	done
	printf '%s\000' "$gp_flags" "$@"
	gp_say access
	[ -n "$gp_picked" ]
}

# gp_hidden PATH succeeds if a folder on the way may not be searched.
gp_hidden() {
	gp_above=$1
	if [ -L "$1" ]; then
		case $(exec ls -dL "$1" 2>&1) in *'Permission denied') return ;; esac
	fi
	while [ -n "$gp_above" ] && [ ! -e "$gp_above" ]; do gp_above=${gp_above%/*}; done
	[ -d "$gp_above" ] && [ ! -x "$gp_above" ]
}

# gp_describe FOLLOWED PATH... adds status and link targets. FOLLOWED lists positions among the paths. For the links
# at those, it also reports the status of what they lead to.
gp_describe() {
	gp_followed=$1
	shift
	gp_look "$@" || return 0
	eval "gp_stat lstat \"\$gp_option\" \"\$gp_format\" $gp_picked"
	[ -n "$gp_links" ] || return 0
	eval "gp_targets $gp_links"
	gp_picked=''
	for gp_count in $gp_followed; do
		gp_word=" \"\${$gp_count}\""
		case $gp_links in *"$gp_word"*) gp_picked=$gp_picked$gp_word ;; esac
	done
	[ -z "$gp_picked" ] || eval "gp_stat stat -L \"\$gp_option\" \"\$gp_format\" $gp_picked"
}

# gp_stat LABEL ARGUMENT... also reports a stat that could not start or was killed, whose files must not pass for missing.
gp_stat() {
	gp_label=$1
	shift
	if [ -n "$gp_largest" ]; then gp_weigh "$@"; else stat "$@"; fi
	gp_status=$?
	gp_say "$gp_label"
	[ "$gp_status" -le 125 ] || gp_say "aborted $gp_status"
}

# gp_targets LINK... reports the text of links. Only GNU's readlink can tell several apart.
gp_targets() {
	if [ $# -gt 2 ]; then
		printf '%s\000' "$@"
		readlink -z "$@" && gp_say links && return
		gp_say partial
	fi
	for gp_file; do
		printf '%s\000' "$gp_file"
		readlink -n "$gp_file"
		gp_say link
	done
}

gp_is_readable() { [ -f "$1" ] && [ -r "$1" ] && { [ -n "$gp_follow" ] || [ ! -L "$1" ]; } && gp_may_open "$1"; }

# gp_sum ALGORITHM PATH... reports checksums. Tools escape unusual names in different ways, so those are summed one by one.
gp_sum() {
	gp_algorithm=$1 gp_picked='' gp_count=0
	shift
	for gp_file; do
		gp_count=$((gp_count + 1))
		gp_is_readable "$gp_file" || continue
		case $gp_file in
		*\\* | *[[:cntrl:]]*)
			printf '%s\000' "$gp_file"
			gp_digest <"$gp_file"
			gp_say "sum $gp_algorithm"
			;;
		*) gp_picked="$gp_picked \"\${$gp_count}\"" ;;
		esac
	done
	[ -n "$gp_picked" ] || return 0
	eval "gp_digest $gp_picked"
	gp_say "sums $gp_algorithm"
}

# shellcheck disable=SC2120 # eval passes the paths
gp_digest() {
	"${gp_algorithm}sum" "$@"
	[ $? = 127 ] || return 0
	"$gp_algorithm" -r "$@"
	[ $? = 127 ] || return 0
	openssl dgst "-$gp_algorithm" -r "$@"
}

# gp_read LABEL PATH sends a file's bytes.
gp_read() {
	if gp_error=$(cat "$2" 2>&1 >&8); then
		gp_say "$1"
	else
		gp_say partial
		gp_say "unreadable $1" "$gp_error"
	fi
}

gp_content() { ! gp_is_readable "$2" || gp_read "content $1" "$2"; }

# gp_probe INDEX PATH CODE. The request defines gp_environment.
gp_probe() {
	[ -e "$2" ] || [ -L "$2" ] || return 0
	gp_may_open "$2" || return 0
	(gp_environment && gp_script "$3" "$2") </dev/null
	gp_say "probe $1"
}

# gp_resolve INDEX PATH resolves the links in a path, and keeps the parts that do not exist.
gp_resolve() {
	gp_real='' gp_rest=$2/ gp_count=0
	while [ -n "$gp_rest" ]; do
		gp_part=${gp_rest%%/*} gp_rest=${gp_rest#*/}
		case $gp_part in
		'' | .) ;;
		..) gp_real=${gp_real%/*} ;;
		*)
			if [ -L "$gp_real/$gp_part" ] && [ $((gp_count += 1)) -le 40 ]; then
				gp_rest=$(readlink -n "$gp_real/$gp_part" && echo /)$gp_rest
				case $gp_rest in /*) gp_real= ;; esac
			else
				gp_real=$gp_real/$gp_part
			fi
			;;
		esac
	done
	gp_say "real $1" "${gp_real:-/}"
}

# gp_enter FOLDER is for a subshell. A relative part of the PATH would let the folder's files pass for tools.
gp_enter() {
	case :$PATH in *:[!/]*) PATH=/usr/local/bin:/usr/bin:/bin ;; esac
	cd -P "$1" || return
}
