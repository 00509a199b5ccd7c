#!/bin/sh
# Runs psql with the arguments. Debian's psql on the PATH is a Perl wrapper, which takes longer than the query and may
# choose another cluster than libpq would.
psql=psql
command -v psql >/dev/null || for found in /usr/pgsql-[1-9][0-9]/bin/psql; do [ -x "$found" ] && psql=$found; done
for found in /usr/lib/postgresql/[1-9][0-9]/bin/psql; do [ -x "$found" ] && psql=$found; done
command -v "$psql" >/dev/null || exit 127
export PGUSER="${PGUSER:-postgres}" PGPORT="${PGPORT:-5432}"
exec "$psql" "$@"
