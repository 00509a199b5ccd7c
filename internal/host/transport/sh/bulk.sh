# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Makes many changes with one program. These are steps of apply.sh, and are sent only with a request that calls them.

# gp_in FOLDER COMMAND... is gp_try in another folder.
gp_in() { gp_error=$(gp_enter "$1" 2>&1 && shift && exec "$@" 2>&1); }

# gp_has_gnu_cp succeeds for GNU's cp from 8.27 on, in which --link --force replaces a file in one step.
gp_has_gnu_cp() {
	case $(exec cp --version) in
	'cp (GNU coreutils) '[0-7].* | 'cp (GNU coreutils) 8.'[0-9][!0-9]* | 'cp (GNU coreutils) 8.1'* | 'cp (GNU coreutils) 8.2'[0-6]*) false ;;
	'cp (GNU coreutils) '*) ;;
	*) false ;;
	esac
}

# gp_copy_all FOLDER/ PATH... fills files of the same names in the private folder, for gp_finish.
gp_copy_all() {
	gp_folder=$1 gp_any=''
	shift
	for gp_source; do
		gp_new=$gp_temp/${gp_source##*/}
		[ -f "$gp_source" ] && [ ! -e "$gp_folder${gp_source##*/}" ] || gp_any=yes
	done
	[ -n "$gp_any" ] || { gp_try cp "$@" "$gp_temp/"; return; }
	for gp_source; do
		gp_open "$gp_folder${gp_source##*/}" "${gp_source##*/}" && gp_copy "$gp_source" || return
	done
}

# gp_move_all FOLDER/ PATH... does what gp_rename does for each path, which keeps its name.
# shellcheck disable=SC3013 # every shell has -ef
gp_move_all() {
	gp_folder=$1 gp_any=''
	shift
	for gp_source; do
		[ ! -d "$gp_folder${gp_source##*/}" ] && [ ! "$gp_source" -ef "$gp_folder${gp_source##*/}" ] || gp_any=yes
	done
	[ -n "$gp_any" ] || { gp_try mv -f "$@" "$gp_folder"; return; }
	for gp_source; do
		gp_rename "$gp_source" "$gp_folder${gp_source##*/}" || return
	done
}

# gp_touch_all OPTION EXACT ROUNDED PATH... does what gp_touch does for each path.
gp_touch_all() {
	gp_which=$1 gp_exact=$2 gp_rounded=$3
	shift 3
	[ -n "$gp_which" ] || { gp_try touch -c "$@"; return; }
	touch -c "$gp_which" -d "$gp_exact" "$@" || gp_try env TZ=UTC0 touch -c "$gp_which" -t "$gp_rounded" "$@"
}
