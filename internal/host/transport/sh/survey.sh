# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Answers the questions of tasks whose turn has not come. survey.go makes the requests.

# gp_avoid BLOCKS PATH... reports the paths that are not to be opened, and keeps them in gp_avoided: special files, large
# ones, and empty ones, which those of /proc claim to be. Without find, that is all of them.
gp_avoid() {
	gp_blocks=$1
	shift
	if gp_find find; then
		gp_avoided=$(exec find -L "$@" -prune ! -type d \( ! -type f -o -size 0 -o -size "+$gp_blocks" \) -print)
	else
		gp_avoided=$(printf '%s\n' "$@")
	fi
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
