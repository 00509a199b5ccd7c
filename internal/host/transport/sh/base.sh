# shellcheck shell=sh disable=SC2034,SC2154 # the files of this folder share their variables
# The long-lived shell reads these functions from its input, and then requests that call them.
#
# A reply is a series of records: any bytes, then the request's marker, a label and a line feed.
# Descriptor 7 is the shell's input, 8 its output and 9 its error output. Every name starts with gp_, since
# assigning to an exported variable would change the environment of tasks.
# A program in $(...) whose output goes to another descriptor is not started by exec, on which ksh93 would fill the disk.

# gp_say LABEL [TEXT] ends a record.
gp_say() { printf '%s%s%s\n' "${2-}" "$gp_marker" "$1"; }

gp_begin() { gp_marker=@$gp_secret$1: gp_failed=; }

# gp_find PROGRAM sets gp_found to its path, or else gp_error. Unlike "command -v" it needs no fork.
gp_find() {
	gp_error='No such file or directory' gp_rest=${PATH-/usr/local/bin:/usr/bin:/bin}:
	case $1 in */*)
		gp_found=$1
		[ -f "$1" ] && [ -x "$1" ] && return
		[ ! -e "$1" ] || gp_error='Permission denied'
		return 1
		;;
	esac
	while [ -n "$gp_rest" ]; do
		gp_found=${gp_rest%%:*} gp_rest=${gp_rest#*:}
		gp_found=${gp_found:-.}/$1
		[ -f "$gp_found" ] || continue
		[ -x "$gp_found" ] && return
		gp_error='Permission denied'
	done
	return 1
}

# gp_as_new_shell is for a subshell that has taken on a task's environment, and goes on to run a script. A new shell
# would not have heeded these variables.
gp_as_new_shell() { unset IFS GLOBIGNORE; }

# gp_script CODE ARGUMENT... is for a subshell, which then does what a new shell would. Only $$ and $0 are the kept shell's.
gp_script() {
	gp_code=$1
	shift
	gp_as_new_shell
	eval "$gp_code"
}

# gp_pace MARKER tells goplay how far the shell has read. It may come before the request's gp_begin.
gp_pace() { printf '%spaced\n' "$1"; }

gp_try() { gp_error=$(exec "$@" 2>&1); }

gp_clean() {
	[ -z "$gp_temp$gp_spare" ] || rm -rf -- ${gp_temp:+"$gp_temp"} ${gp_spare:+"$gp_spare"}
	gp_temp='' gp_spare=''
}

# gp_hello SECRET prepares the shell, and describes the user and the system.
gp_hello() {
	[ -z "${ZSH_VERSION-}" ] || emulate sh
	# A login may export settings that bash takes up, and TMOUT would end every wait for input.
	set +aefuvxC
	gp_tmout=${TMOUT-} gp_login_home=$PWD
	unset TMOUT
	exec 7<&0 8>&1 9>&2 2>/dev/null
	gp_secret=$1 gp_temp='' gp_spare='' gp_avoided='' gp_largest='' gp_path=$PATH gp_locale=${LC_ALL-} gp_had_locale=${LC_ALL+yes}
	gp_begin 0
	gp_say start >&9
	gp_say start
	trap gp_clean EXIT
	trap 'exit 1' HUP INT PIPE TERM
	if [ ! -r . ] || [ ! -x . ]; then
		gp_say displaced
		# shellcheck disable=SC2164 # there is nowhere else to go
		cd || cd /
	fi

	PATH=$PATH:/usr/bin:/bin:/usr/sbin:/sbin
	gp_setsid='' gp_no_limit='' gp_tee=''
	gp_find setsid && gp_setsid=$gp_found
	gp_find tee && gp_tee=$gp_found
	gp_find env
	PATH=$gp_path
	# Each shell quotes its own list of variables in another way, and goplay reads only dash's.
	# shellcheck disable=SC3013 # every shell has it
	if [ /proc/self/exe -ef /bin/dash ] && [ ! -L /bin/dash ]; then
		export -p
		gp_say exports
	else
		"$gp_found" -0 || PATH=$PATH:/usr/bin awk 'BEGIN { for (n in ENVIRON) printf "%s=%s%c", n, ENVIRON[n], 0 }'
		gp_say env
	fi
	PATH=$PATH:/usr/bin:/bin:/usr/sbin:/sbin
	export LC_ALL=C

	id
	gp_say id
	gp_system
	gp_choose_stat
}

# gp_own_pid sets gp_pid to the name of this process's thread, if it has only one, which it does not under an emulator.
# Reading /proc/self/stat would take a system call for each byte.
gp_own_pid() {
	set -- /proc/self/task/*
	gp_pid=${1##*/}
	[ $# = 1 ] || gp_pid=
}

gp_system() {
	gp_boot=''
	gp_own_pid
	gp_has_proc=
	[ "$gp_pid" != $$ ] || gp_has_proc=yes
	read -r gp_boot </proc/sys/kernel/random/boot_id
	read -r gp_kernel </proc/sys/kernel/ostype || gp_kernel=$(uname -s)
	read -r gp_node </proc/sys/kernel/hostname || gp_node=$(uname -n)
	umask
	command -v printf
	printf '%s\n' $$ "$gp_kernel" "$gp_node" "$gp_boot" "$PWD"
	gp_say system
}

# Both formats give the same fields. The first is for GNU and BusyBox, the second for the BSDs and macOS.
gp_choose_stat() {
	gp_option=-c gp_format='%f/%u/%g/%s/%b/%o/%i/%d/%t:%T/%h/%.9X/%.9Y/%.9Z/%U/%G/%n'
	gp_identity='%i %s %z %n' gp_ownership='%u:%g %a'
	if ! stat -c "$gp_format" /; then
		gp_option=-f gp_format='%Xp/%u/%g/%z/%b/%k/%i/%d/%r/%l/%Fa/%Fm/%Fc/%Su/%Sg/%N'
		gp_identity='%i %z %Fc %N' gp_ownership='%u:%g %Mp%03Lp'
		stat -f "$gp_format" /
	elif [ -e /sys/fs/selinux/enforce ]; then
		gp_format="%f %C/${gp_format#*/}"
	fi
	gp_say root
}
