#!/bin/sh
# Installs PostgreSQL and MariaDB in a throwaway machine. They listen on their sockets only, since the machine shares
# the network of the one that runs it.
set -e
if ! [ -e /etc/mysql/conf.d/quiet.cnf ]; then
	export DEBIAN_FRONTEND=noninteractive
	mkdir -p /etc/postgresql-common/createcluster.d /etc/mysql/conf.d
	# On its command line, pg_createcluster would take an empty value for none.
	printf "create_main_cluster = false\nlisten_addresses = ''\n" >/etc/postgresql-common/createcluster.d/none.conf
	printf '[mysqld]\nskip-networking\n' >/etc/mysql/conf.d/quiet.cnf
	# The drivers are for Ansible, which runs only where there is Python.
	if command -v python3 >/dev/null; then set -- python3-psycopg2 python3-pymysql; fi
	apt-get -qq update
	apt-get -qq install --no-install-recommends -o Dpkg::Options::=--force-unsafe-io postgresql mariadb-server "$@"
	pg_createcluster --start -p 5432 -e UTF8 --locale C.UTF-8 -o fsync=off "$(ls /usr/lib/postgresql)" main -- --no-sync
fi
printf '[client]\nsocket = /run/mysqld/mysqld.sock\n' >/root/.my.cnf
# `pg DATABASE` runs the SQL on its input.
# shellcheck disable=SC2016
printf '#!/bin/sh\ncd / && PGOPTIONS=--client-min-messages=error exec runuser -u postgres -- /usr/lib/postgresql/*/bin/psql -XqAt "$@"\n' >/usr/local/bin/pg
chmod +x /usr/local/bin/pg
