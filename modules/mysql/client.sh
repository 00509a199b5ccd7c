#!/bin/sh
# Runs the host's client with the arguments. MariaDB's has both names, and complains of the older one.
for client in mariadb mysql; do
	command -v "$client" >/dev/null && exec "$client" "$@"
done
exit 127
