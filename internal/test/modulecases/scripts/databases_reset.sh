#!/bin/sh
pg postgres <<'END'
SELECT format('DROP DATABASE %I', datname) FROM pg_database WHERE datname ~ '^(zq|generated$)' \gexec
SELECT format('DROP ROLE %I', rolname) FROM pg_roles WHERE rolname ~ '^zq' \gexec
CREATE DATABASE generated;
END
mariadb -Nr <<'END' | mariadb
SELECT CONCAT('DROP DATABASE `', schema_name, '`;') FROM information_schema.schemata WHERE schema_name LIKE 'zq%';
SELECT CONCAT('DROP USER ', QUOTE(user), '@', QUOTE(host), ';') FROM mysql.user WHERE user LIKE 'zq%';
END
