# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Answers the questions of tasks whose turn has not come. survey.go makes the requests.

# gp_weigh ARGUMENT... is stat, and adds the files of more than gp_largest bytes to gp_avoided. No path of a survey holds
# a line feed.
gp_weigh() {
	gp_text=$(exec stat "$@")
	gp_status=$?
	[ -z "$gp_text" ] || printf '%s\n' "$gp_text" || return 126
	gp_rest=$IFS IFS=$gp_newline
	set -f
	# shellcheck disable=SC2086 # a list of lines
	set -- $gp_text
	set +f
	IFS=$gp_rest
	for gp_line; do
		# The mode of a regular file starts with 8.
		case $gp_line in 8*) ;; *) continue ;; esac
		gp_rest=${gp_line#*/*/*/}
		gp_size=${gp_rest%%/*}
		# mksh's numbers have only 32 bits.
		[ "${#gp_size}" -le 9 ] && [ "$gp_size" -le "$gp_largest" ] && continue
		# No field is empty, so the first two slashes in a row begin the path.
		gp_avoided=$gp_avoided$gp_newline/${gp_rest#*//}
	done
	return "$gp_status"
}

# gp_avoid PATH... adds special files, and empty ones, which those of /proc claim to be. Then it reports all the paths that
# are not to be opened.
gp_avoid() {
	for gp_file; do
		if [ -f "$gp_file" ]; then [ -s "$gp_file" ]; else [ ! -e "$gp_file" ] || [ -d "$gp_file" ]; fi ||
			gp_avoided=$gp_avoided$gp_newline$gp_file
	done
	gp_say avoided "$gp_avoided"
}

gp_newline='
'
gp_may_open() { case $gp_newline$gp_avoided$gp_newline in *"$gp_newline$1$gp_newline"*) return 1 ;; esac; }

# gp_ask INDEX exec|gp_script ARGUMENT... runs a passive command, which needs none of gp_run's care. The request defines
# gp_environment.
gp_ask() {
	gp_index=$1
	shift
	gp_error=$(
		(gp_enter_environment && "$@") 2>&1 >&8 5>&- 6>&- 7>&- 8>&- 9>&-
		echo " $?"
	)
	gp_say "stdout $gp_index"
	gp_say "stderr $gp_index" "$gp_error"
}
