-- For docker-compose.yml: a database and a role for each service. No role can connect to another's database.
CREATE ROLE employee LOGIN PASSWORD 'employee';
CREATE ROLE recruitment LOGIN PASSWORD 'recruitment';
CREATE ROLE asset LOGIN PASSWORD 'asset';
CREATE DATABASE employee OWNER employee;
CREATE DATABASE recruitment OWNER recruitment;
CREATE DATABASE asset OWNER asset;
REVOKE ALL ON DATABASE employee, recruitment, asset FROM PUBLIC;
