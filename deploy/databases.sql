-- For docker-compose.yml: a database and a role for each service. No role can connect to another's database.
-- It makes only what is missing, so it also runs on a volume from before a service was added.
CREATE TEMPORARY TABLE wanted (name) AS VALUES ('employee'), ('recruitment'), ('asset'), ('integration');

SELECT format('CREATE ROLE %I LOGIN PASSWORD %L', name, name) FROM wanted WHERE name NOT IN (SELECT rolname FROM pg_roles) \gexec
SELECT format('CREATE DATABASE %1$I OWNER %1$I', name), format('REVOKE ALL ON DATABASE %I FROM PUBLIC', name)
FROM wanted WHERE name NOT IN (SELECT datname FROM pg_database) \gexec
