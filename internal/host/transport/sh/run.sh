# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# Runs a task's command. The request defines gp_environment, and sets gp_dir, gp_input, gp_wants_utf8, gp_finishes,
# gp_look_before, gp_look_after and gp_has_sequel. With that, it also defines gp_sequel, whose records follow the reply.
#
# The command writes to pipes of its own, so that what it leaves running can never write into a later reply.
# All the parts are members of pipelines, because a background job would start with SIGINT ignored.
# Descriptors 3 and 4 are the command's outputs, and 5 leads to gp_watch.

gp_run() {
	[ -z "$gp_look_before" ] || gp_is_fresh || { exec 6<&-; return; }
	gp_say begun
	gp_check_tools
	{
		# ksh and zsh would not start a subshell for the end of a pipeline.
		{ gp_supervise "$@" 4>&1 2>&5 | (gp_relay >&9); } 3>&1 | (gp_relay >&8)
		gp_say drained >&9
		gp_say drained >&8
		[ -z "$gp_look_after" ] || gp_is_fresh >&8 || gp_sequel() { :; }
		gp_say end >&8
		[ -z "$gp_has_sequel" ] || { gp_sequel; gp_say end; } >&8 2>/dev/null
	} 5>&1 | gp_watch
	exec 6<&-
}

# gp_check_tools gives up the optional tools that are unfit, or that an earlier task has removed.
gp_check_tools() {
	[ -x "$gp_setsid" ] || gp_setsid='' gp_no_limit=''
	# A tee that is another name for a larger program may be that of uutils, which dies of SIGPIPE even if that is ignored.
	# shellcheck disable=SC3013 # every shell has it
	if [ ! -x "$gp_tee" ] || [ -L "$gp_tee" ] || [ "$gp_tee" -ef "${gp_tee%tee}cat" ] || [ ! -c /dev/null ]; then gp_tee=''; fi
}

# gp_use_scratch NAME FOLDER... gives the next command a new working folder, which gp_clean removes.
gp_use_scratch() {
	gp_name=$1
	shift
	! gp_make_temp "$gp_name" '' "$@" || gp_dir=$gp_made gp_spare=$gp_made
}

# gp_announce ROLE tells gp_watch the process ID of this subshell. $$ would give that of the main shell.
gp_announce() {
	if [ -n "$gp_has_proc" ]; then
		gp_own_pid
	else
		gp_pid=$(exec sh -c 'echo "$PPID"')
	fi
	echo "$1 $gp_pid" >&5
}

# gp_relay keeps reading after the connection is lost. Otherwise the command would be killed by its next write.
# tee does so by itself, as long as it has another output. Without it, that takes two processes.
gp_relay() {
	trap '' HUP
	gp_announce relay
	[ -z "$gp_tee" ] || { trap '' PIPE && exec "$gp_tee" /dev/null; }
	(gp_announce relay && exec cat) || exec cat >/dev/null
}

gp_supervise() {
	# Systems without setsid have a shell whose job control works without a terminal.
	[ -n "$gp_setsid" ] || set -m 2>/dev/null
	# shellcheck disable=SC2059 # the input is written as a format, which can hold zero bytes
	case $gp_input in
	'') (gp_exec "$@") ;;
	-) (gp_exec "$@" <&6) ;;
	*) printf "$gp_input" 2>/dev/null | gp_exec "$@" ;;
	esac
	gp_say "exit $?" >&3
	gp_say exit >&4
}

gp_exec() {
	gp_announce command
	exec >&3 2>&4 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- 9>&-
	if [ -n "$gp_dir" ] && ! cd -P "$gp_dir" 2>/dev/null; then
		gp_error='No such file or directory'
		[ ! -e "$gp_dir" ] || gp_error='Not a directory'
		[ ! -d "$gp_dir" ] || gp_error='Permission denied'
		gp_say "chdir $gp_error"
		exit
	fi
	[ -z "$gp_dir" ] || unset OLDPWD
	gp_enter_environment
	[ -z "$gp_wants_utf8" ] || gp_choose_locale
	if ! gp_find "$1"; then
		gp_say "exec $gp_error"
		exit
	fi
	case $1 in -*) shift && set -- "$gp_found" "$@" ;; esac
	exec ${gp_setsid:+"$gp_setsid"} ${gp_no_limit:+0} "$@"
}

# gp_enter_environment undoes the shell's own settings, and adds the task's.
gp_enter_environment() {
	PATH=$gp_path LC_ALL=$gp_locale
	[ -n "$gp_had_locale" ] || unset LC_ALL
	[ -z "$gp_tmout" ] || export TMOUT="$gp_tmout"
	gp_environment
}

# gp_enter_inline begins the subshell of a script that needs no supervision, and gp_leave_inline follows that subshell.
gp_enter_inline() {
	gp_say begun
	exec 2>&9 6>&- 7>&- 8>&- 9>&-
	gp_enter_environment
	gp_as_new_shell
}

gp_leave_inline() {
	gp_say "exit $?"
	gp_say exit >&9
}

# gp_share_terminal replaces setsid, which would take the terminal away from a command that calls sudo itself. GNU's
# timeout with no time limit starts a process group within the same session.
gp_share_terminal() {
	case $(timeout --version) in *GNU*) gp_find timeout && gp_setsid=$gp_found gp_no_limit=yes ;; esac
}

# gp_watch reads goplay's instructions from the shell's input while the command runs. It stops the command if that input ends.
gp_watch() {
	trap '' HUP
	gp_relays='' gp_group=''
	if [ -n "$gp_tee" ]; then set -- 1 2 3; else set -- 1 2 3 4 5; fi
	for gp_rest; do
		read -r gp_role gp_pid
		case $gp_role in
		relay) gp_relays="$gp_relays $gp_pid" ;;
		command) gp_group=$gp_pid ;;
		esac
	done
	# shellcheck disable=SC2086 # a list of numbers
	while read -r gp_order <&7; do
		case $gp_order in
		detach)
			kill -9 $gp_relays
			# They may linger as zombies, and must not pass for running.
			gp_relays=''
			;;
		explain)
			# Only the shell's own error message shows whether the command was killed by a signal or exited with a code above 128.
			read -r gp_rest
			gp_say complaint "$gp_rest"
			return
			;;
		*) return ;;
		esac
	done
	# Once the command and the relays are gone, what it has started is meant to stay.
	for gp_pid in $gp_group $gp_relays; do
		kill -0 "$gp_pid" || continue
		[ -z "$gp_group" ] || gp_abandon "$gp_group" "$gp_finishes"
		# shellcheck disable=SC2086 # a list of numbers
		kill -9 $gp_relays
		return
	done
}
