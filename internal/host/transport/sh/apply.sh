# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Changes files. Paths are absolute. A function that fails leaves the reason in gp_error.
#
# New content waits in gp_temp, which the shell removes however it ends. That is a private folder beside the
# destination, in which files can safely be given the old files' attributes, or just the file if it is new and public.

# gp_step INDEX FUNCTION ARGUMENT... does nothing once a step has failed.
gp_step() {
	[ -z "$gp_failed" ] || return 0
	gp_index=$1
	shift
	"$@" && return
	gp_failed=yes
	exec 6>&-
	gp_clean
	gp_say "failed $gp_index" "$gp_error"
}

gp_refuse() {
	gp_error=$1
	return 1
}

# gp_sweep PREFIX removes the temporary files of shells that were killed. Their process ID follows the prefix.
gp_sweep() {
	for gp_file in "$1"*; do
		[ -e "$gp_file" ] || [ -L "$gp_file" ] || continue
		gp_pid=${gp_file#"$1"}
		gp_pid=${gp_pid%%-*}
		gp_is_running "$gp_pid" || rm -rf "$gp_file"
	done
}

gp_stage() {
	gp_temp=$1 gp_in_place='' gp_replacing=''
	gp_try mkdir -m 700 "$1" || return
	# BusyBox drops the inherited set-group-ID bit. Without it, new files would get a different group from their neighbours.
	[ -g "$1" ] || [ ! -g "${1%/*}/" ] || chmod g+s "$1" || :
}

# gp_stage_anywhere TEMP PATH NAME FOLDER... stages a file that is writable in place, even if its folder is not writable.
gp_stage_anywhere() {
	gp_stage "$1" && return
	[ -e "$2" ] && shift 2 && gp_stage_elsewhere "$@"
}

# gp_stage_elsewhere NAME FOLDER... makes the private folder below the first FOLDER that can hold it.
gp_stage_elsewhere() {
	gp_name=$1
	shift
	gp_make_temp "$gp_name" '' "$@" && gp_temp=$gp_made gp_in_place=yes
}

# gp_spool NAME FOLDER... starts a private file, for gp_rewind.
gp_spool() { gp_stage_elsewhere "$@" && gp_create "$gp_temp/input"; }

# gp_create PATH opens a new file as descriptor 6.
gp_create() {
	gp_new=$1
	set -C
	command exec 6>"$1"
	set -- $?
	[ "$1" = 0 ] || gp_error=$({ true >"$gp_new"; } 2>&1)
	set +C
	return "$1"
}

gp_create_private() {
	gp_temp=$1 gp_in_place=
	umask 077
	gp_create "$1"
	set -- $?
	umask "$gp_umask"
	return "$1"
}

# gp_open PATH NAME starts the file that will replace PATH, in the private folder.
gp_open() {
	gp_create "$gp_temp/$2" || return
	[ -e "$1" ] || return 0
	[ ! -d "$1" ] || gp_refuse 'Is a directory' || return
	gp_replacing=yes
	# Only GNU's cp can copy ACLs and labels. The content comes later, which makes the kernel drop capabilities.
	[ -f "$1" ] && cp --attributes-only --preserve=all --no-preserve=timestamps "$1" "$gp_new" && return
	gp_old=$(exec stat -L "$gp_option" "$gp_ownership" "$1")
	gp_owner=${gp_old% *}
	chown "$gp_owner" "$gp_new" || chgrp "${gp_owner#*:}" "$gp_new"
	gp_try chmod "${gp_old#* }" "$gp_new"
}

# gp_open_alone TEMP PATH does the work of gp_stage and gp_open, but makes no private folder if none is needed.
gp_open_alone() {
	if [ -e "$2" ] || [ -L "$2" ]; then gp_stage "$1" && gp_open "$2" "${2##*/}"; else gp_create_private "$1"; fi
}

# shellcheck disable=SC2059 # content is written as a format, which can hold zero bytes
gp_put() {
	printf "$1" >&6 && return
	# dash calls every failure an I/O error, so repeat the write with cat to learn the real reason.
	gp_error=$(printf "$1" | cat 2>&1 >&6)
	gp_refuse "${gp_error:-Input/output error}"
}

# gp_add NAME FORMAT makes a whole file in the private folder. It does so twice only to learn why that failed.
# shellcheck disable=SC2059 # content is written as a format, which can hold zero bytes
gp_add() {
	gp_new=$gp_temp/$1
	printf "$2" >"$gp_new" && return
	gp_error=$({ printf "$2" | cat >"$gp_new"; } 2>&1)
	gp_refuse "${gp_error:-Input/output error}"
}

# gp_write FOLDER NAME FORMAT is gp_open and gp_put, or something quicker where there is no old file.
gp_write() {
	if [ -e "$1$2" ]; then gp_open "$1$2" "$2" && gp_put "$3"; else gp_add "$2" "$3"; fi
}

# gp_receive SIZE copies bytes from the shell's input. They are sent only once "ready" has been seen, and
# nothing follows until "received" has, since both the shell and head may read ahead.
gp_receive() {
	if head -c 1 /dev/null; then set -- head -c "$1"; else set -- dd ibs=1 obs=65536 count="$1"; fi
	gp_say ready
	if ! gp_error=$("$@" 2>&1 <&7 >&6); then
		# The rest of the bytes must not be read as commands.
		gp_clean
		gp_say "fatal $gp_index" "$gp_error"
		exit 1
	fi
	gp_say received
}

gp_copy() { gp_error=$(cat "$1" 2>&1 >&6); }

# gp_rewind turns the private file into a command's input.
gp_rewind() { command exec 6<"$gp_new" && gp_clean; }

# gp_own OWNER MODE PATH... gives the attributes that are not empty.
gp_own() {
	gp_owner=$1 gp_mode=$2
	shift 2
	[ -z "$gp_owner" ] || gp_try chown -- "$gp_owner" "$@" || return
	[ -z "$gp_mode" ] || gp_try chmod "$gp_mode" "$@"
}

# gp_finish OWNER MODE FOLDER PATH... gives the new files in the private folder their attributes.
gp_finish() {
	exec 6>&-
	gp_owner=$1 gp_mode=$2 gp_folder=$3
	shift 3
	[ "$gp_new" != "$gp_temp" ] || { gp_own "$gp_owner" "$gp_mode" "$gp_new"; return; }
	[ -n "$gp_owner$gp_mode" ] || [ -n "$gp_replacing" ] || return 0
	gp_own "$gp_owner" "$gp_mode" "$@" || return
	[ -z "$gp_mode" ] || return 0
	# Writing and chown have cleared the set-ID bits.
	for gp_file; do
		gp_old=$gp_folder${gp_file##*/}
		[ -u "$gp_old" ] || [ -g "$gp_old" ] || continue
		gp_old=$(exec stat -L "$gp_option" "$gp_ownership" "$gp_old")
		gp_try chmod "${gp_old#* }" "$gp_file" || return
	done
}

# gp_back_up PATH TEMP BACKUP
gp_back_up() {
	[ -e "$1" ] || return 0
	gp_spare=$2
	{ cp --preserve=all "$1" "$2" || gp_try cp -p "$1" "$2"; } && gp_try mv -f "$2" "$3" && gp_spare=
}

# gp_commit FOLDER NAME PATH... renames the new files into place: first the paths, and then NAME, the last file. NAME
# waits beside the private folder until that folder is removed. So if the shell is killed, the next run still has a file
# to write here, and removes the leftovers.
gp_commit() {
	gp_folder=$1 gp_last=$2
	shift 2
	if [ "$gp_new" != "$gp_temp" ]; then
		[ $# = 0 ] || gp_try mv -f "$@" "$gp_folder" || return
		gp_spare=$gp_temp-last
		gp_try mv -f "$gp_new" "$gp_spare" && gp_try rmdir "$gp_temp" || return
		gp_temp=$gp_spare gp_new=$gp_spare gp_spare=
	fi
	gp_try mv -f "$gp_new" "$gp_folder$gp_last" && gp_temp=
}

# gp_commit_anyhow OWNER MODE FOLDER NAME writes in place if renaming fails.
gp_commit_anyhow() {
	[ -z "$gp_in_place" ] && gp_commit "$3" "$4" && return
	gp_error=$({ cat "$gp_new" >"$3$4"; } 2>&1) && gp_own "$1" "$2" "$3$4" && gp_clean
}

# gp_mkdir OWNER MODE PATH
gp_mkdir() {
	if [ ! -d "$3" ]; then
		# A set-group-ID bit is inherited in spite of -m, and some systems ignore the special bits there.
		case $1:$2 in :00???) [ ! -g "${3%/*}/" ] && mkdir -m "$2" "$3" && return ;; esac
		gp_try mkdir ${2:+-m 700} "$3" || [ -d "$3" ] || return
	fi
	gp_own "$@"
}

# gp_link OPTION TARGET PATH TEMP
gp_link() {
	if [ ! -L "$3" ]; then
		[ ! -d "$3" ] || gp_refuse 'Is a directory' || return
		[ -e "$3" ] || { gp_try ln "$1" -- "$2" "$3"; return; }
		# shellcheck disable=SC3013 # every shell has it
		[ "$1" = -s ] || [ -L "$2" ] || [ ! "$2" -ef "$3" ] || return 0
		gp_spare=$4
		gp_try ln "$1" -- "$2" "$4" && gp_move "$4" "$3" && gp_spare=
		return
	fi
	# Given the link's own name, mv would move the new link into the folder that the old one points to.
	gp_new=$4/${3##*/}
	gp_stage "$4" && gp_try ln "$1" -- "$2" "$gp_new" && gp_try mv -f "$gp_new" "${3%/*}/" && gp_clean
}

gp_remove() {
	[ -e "$1" ] || [ -L "$1" ] || gp_hidden "$1" || return 0
	gp_try rm -rf "$1"
}

gp_rename() {
	[ -e "$1" ] || [ -L "$1" ] || gp_refuse 'No such file or directory' || return
	# shellcheck disable=SC3013 # every shell has it
	[ -L "$1" ] || [ -L "$2" ] || [ ! "$1" -ef "$2" ] || return 0
	if [ -L "$2" ] && [ -d "$2" ]; then
		gp_try rm -f "$2" || return
	elif [ -d "$2" ]; then
		[ -d "$1" ] && [ ! -L "$1" ] || gp_refuse 'Is a directory' || return
		gp_try rmdir "$2" || return
	fi
	gp_move "$1" "$2"
}

# gp_move FROM TO also puts a link in the place of the file that it leads to, which GNU's mv refuses.
gp_move() {
	gp_try mv -f "$1" "$2" && return
	# shellcheck disable=SC3013 # every shell has it
	[ -L "$1" ] && [ "$1" -ef "$2" ] && gp_try rm -f "$2" && gp_try mv -f "$1" "$2"
}

# gp_own_link OWNER MODE PATH changes a link itself.
gp_own_link() {
	[ -L "$3" ] || { gp_own "$@"; return; }
	[ -z "$1" ] || gp_try chown -h -- "$1" "$3"
}

# gp_touch PATH [OPTION EXACT ROUNDED] sets a time, which BusyBox can do only in whole seconds.
gp_touch() {
	[ -e "$1" ] || gp_refuse 'No such file or directory' || return
	[ $# -gt 1 ] || { gp_try touch -c "$1"; return; }
	touch -c "$2" -d "$3" "$1" || gp_try env TZ=UTC0 touch -c "$2" -t "$4" "$1"
}
