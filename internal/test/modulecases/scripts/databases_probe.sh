#!/bin/sh
pg generated <<'END'
SELECT 'database', datname, datdba::regrole, encoding, datcollate, datconnlimit, shobj_description(oid, 'pg_database') FROM pg_database ORDER BY 2;
SELECT 'role', to_jsonb(a) - 'oid', shobj_description(oid, 'pg_authid'), (SELECT setconfig FROM pg_db_role_setting WHERE setrole = oid)
FROM pg_authid a ORDER BY rolname;
SELECT 'member', roleid::regrole::text, member::regrole::text, admin_option FROM pg_auth_members ORDER BY 2, 3;
SELECT 'schema', nspname, nspowner::regrole, obj_description(oid, 'pg_namespace'), ARRAY(SELECT unnest(nspacl)::text ORDER BY 1)
FROM pg_namespace WHERE nspname ~ '^zq' ORDER BY 2;
SELECT 'table', oid::regclass::text, ARRAY(SELECT unnest(relacl)::text ORDER BY 1), relacl IS NULL,
  query_to_xml('TABLE ' || oid::regclass, false, true, '')::text ~ '<n>' FROM pg_class WHERE oid::regclass::text ~ 'zq' ORDER BY 2;
SELECT 'default', defaclnamespace::regnamespace::text, defaclobjtype::text, ARRAY(SELECT unnest(defaclacl)::text ORDER BY 1) FROM pg_default_acl ORDER BY 2, 3;
SELECT 'extension', extname, extversion, obj_description(oid, 'pg_extension') FROM pg_extension ORDER BY 2;
END
mariadb -N <<'END'
SELECT schema_name, default_collation_name FROM information_schema.schemata ORDER BY 1;
SELECT * FROM mysql.user WHERE user LIKE 'zq%' ORDER BY user, host;
SELECT user, host, 'locked' FROM mysql.global_priv WHERE JSON_VALUE(priv, '$.account_locked') IN ('1', 'true') ORDER BY 1, 2;
SELECT * FROM mysql.db ORDER BY user, host, db;
SELECT user, host, db, table_name, table_priv FROM mysql.tables_priv ORDER BY 1, 2, 3, 4;
SELECT user, host, db, table_name, column_name, column_priv FROM mysql.columns_priv ORDER BY 1, 2, 3, 4, 5;
END
