#!/bin/sh
# transfer.sh dump|import FILE FILTER OPTION_FILE ONLY_THAT_FILE ARGUMENT...
# Dumps to a file or imports one, through a filter such as gzip. It fails if any program of the pipeline does.
mode=$1 file=$2 filter=$3 option_file=$4 only_that_file=$5
shift 5
case $mode in
dump) client=$(command -v mariadb-dump || command -v mysqldump) ;;
*) client=$(command -v mariadb || command -v mysql) ;;
esac || { echo "the host has no client that can $mode a database" >&2; exit 1; }
command -v "$filter" >/dev/null || { echo "Failed to find required executable \"$filter\"" >&2; exit 1; }

# The login comes last, so that it wins over those of the files. It travels in a variable, since it may hold a password.
options() {
	if [ "$only_that_file" = true ]; then set -- "$option_file"; else set -- /etc/my.cnf /etc/mysql/my.cnf "$option_file" ~/.my.cnf; fi
	for name; do
		[ -f "$name" ] && [ -r "$name" ] && printf '!include %s\n' "$name"
	done
	printf '%s\n' "$GOPLAY_LOGIN"
}

client() {
	"$client" --defaults-file=/dev/fd/5 "$@" 5<<-END || echo failed >&3
		$(options)
	END
}

exec 4>&1
if [ "$mode" = dump ]; then
	failures=$({ client "$@" | "$filter" >"$file" || echo failed >&3; } 3>&1)
else
	[ "$filter" = cat ] || decompress=-dc
	failures=$({ { "$filter" ${decompress:+"$decompress"} <"$file" || echo failed >&3; } | client "$@" >&4; } 3>&1)
fi
[ -z "$failures" ]
