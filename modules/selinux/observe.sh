# shellcheck shell=sh
# Prints SELinux's state as lines of KEY:VALUE, and last "end:". $1 is mode, boolean, port or fcontext, and $2 names one.
# A line from one of the store's files has that file's path as its key. Only grep is started.

# libselinux takes a read-only selinuxfs, as a container has, to mean that SELinux is off.
kernel=/sys/fs/selinux mode=disabled
if [ -e $kernel/enforce ] && [ -e /etc/selinux/config ] &&
	{ [ -w $kernel/enforce ] || ! grep -q " $kernel selinuxfs ro" /proc/self/mounts; }; then
	read -r enforce <$kernel/enforce
	case $enforce in 0) mode=permissive ;; 1) mode=enforcing ;; *) exit ;; esac
fi
echo "mode:$mode"

for tool in grubby semanage setenforce setsebool; do
	if command -v $tool >/dev/null; then echo "tool:$tool"; fi
done

if [ "$1" = mode ]; then
	read -r options </proc/cmdline
	case " $options " in *' selinux=0 '*) echo 'booted:selinux=0' ;; esac
	echo end:
	exit
fi

policy=targeted root=
while IFS='= 	' read -r key value; do
	case $key in
	[Ss][Ee][Ll][Ii][Nn][Uu][Xx][Tt][Yy][Pp][Ee]) policy=${value%%[[:space:]]*} ;;
	store-root) root=$value ;;
	esac
done <<END
$(grep -hisE '^[[:space:]]*(SELINUXTYPE=|store-root)' /etc/selinux/config /etc/selinux/semanage.conf)
END
echo "policy:$policy"
installed=/etc/selinux/$policy

if [ "$1" = boolean ]; then
	if [ -r "$installed/booleans.subs_dist" ]; then
		while read -r old new _; do
			if [ "$old" = "$2" ] && [ "$new" ]; then set -- boolean "$new" && break; fi
		done <"$installed/booleans.subs_dist"
	fi
	echo "name:$2"
	if [ $mode != disabled ] && [ -e "$kernel/booleans/$2" ]; then
		read -r now _ <"$kernel/booleans/$2"
		echo "now:$now"
	fi
fi

# RHEL 7 keeps the store beside the installed policy.
store=${root:-/var/lib/selinux}/$policy
[ "$root" ] || [ -d "$store" ] || store=$installed
if [ -d "$store" ] && ! [ -x "$store" ] || { [ -d "$store/active" ] && ! [ -x "$store/active" ]; }; then
	echo "denied:$store"
elif [ -e "$store/active/policy.kern" ]; then
	store=$store/active
	echo "store:$store"
	text=$2
	case $1 in
	boolean) set -- "$store/booleans.local" ;;
	port) set -- "$store/ports.local" ;;
	fcontext) set -- "$store/file_contexts" "$store/file_contexts.homedirs" "$store/file_contexts.local" \
		"$installed/contexts/files/file_contexts.subs" "$installed/contexts/files/file_contexts.subs_dist" ;;
	esac
	for file; do
		shift
		if [ -r "$file" ]; then set -- "$@" "$file"; elif [ -e "$file" ]; then echo "denied:$file"; fi
	done
	[ $# = 0 ] || grep -aF -e "$text" /dev/null "$@" || [ $? = 1 ] || exit
fi
echo end:
