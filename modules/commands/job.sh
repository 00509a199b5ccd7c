#!/bin/sh
# Leaves a job running: job.sh FILE SECONDS PROGRAM [ARGUMENT...]
#
# The first line of input describes the job and becomes the first line of FILE; the rest is the program's input.
# Lines added to FILE say what happened: "start TIME", then "exit CODE TIME", "missing" or "timeout".
# The program's output goes to FILE.out and FILE.err. With no program, only FILE is written.
file=$1 seconds=$2
shift 2
job_path=$PATH job_umask=$(umask)
PATH=$PATH:/usr/bin:/bin
umask 077
mkdir -p "${file%/*}" && IFS= read -r description && printf '%s\n' "$description" >"$file" || exit
[ $# -gt 0 ] || exit 0
if ! PATH=$job_path command -v "$1" >/dev/null; then
	echo missing >>"$file"
	exit
fi
cat >"$file.in" && exec 3<"$file.in" 4>"$file.out" 5>"$file.err" && rm -f "$file.in" || exit
date '+start %Y-%m-%dT%H:%M:%S.%N' >>"$file"

# shellcheck disable=SC2016 # read by the shells started below
runner='
	file=$1 timer=$2 job_path=$3 job_umask=$4
	shift 4
	(umask "$job_umask"; PATH=$job_path; exec "$@" <&3 >&4 2>&5 3<&- 4>&- 5>&-)
	code=$?
	[ -e "$file" ] && date "+exit $code %Y-%m-%dT%H:%M:%S.%N" >>"$file"
	kill -9 "$timer"
'
# The runner leads a process group, so that all it started can be killed. Hosts without setsid have a sh whose
# job control works without a terminal.
# shellcheck disable=SC2016
watcher='
	detach=$1 runner=$2 seconds=$3 file=$4
	shift 4
	sleep "$seconds" >/dev/null &
	timer=$!
	[ -n "$detach" ] || set -m
	$detach sh -c "$runner" sh "$file" "$timer" "$@" >/dev/null &
	group=$!
	echo started
	exec >/dev/null
	wait "$timer" || exit
	[ -e "$file" ] && echo timeout >>"$file"
	kill -9 "-$group" || kill -9 "$group"
'
detach=$(command -v setsid)
# Reading the watcher's first line waits until it has left this session.
started=$(
	[ -n "$detach" ] || set -m
	$detach sh -c "$watcher" sh "$detach" "$runner" "$seconds" "$file" "$job_path" "$job_umask" "$@" </dev/null 2>/dev/null &
)
[ "$started" = started ]
