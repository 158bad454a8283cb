-- Run once, by psql as the superuser: a database and a role for each service, and the auditors' role.
-- The passwords come from the environment. `cardclash migrate` makes the schemas and the grants.
\set ON_ERROR_STOP on
SET log_min_error_statement = panic;

\getenv password POSTGRES_GATEWAY_PASSWORD
CREATE ROLE cardclash_gateway LOGIN PASSWORD :'password';
\getenv password POSTGRES_MATCHMAKER_PASSWORD
CREATE ROLE cardclash_matchmaker LOGIN PASSWORD :'password';
\getenv password POSTGRES_MATCH_PASSWORD
CREATE ROLE cardclash_match LOGIN PASSWORD :'password';
\getenv password POSTGRES_WALLET_PASSWORD
CREATE ROLE cardclash_wallet LOGIN PASSWORD :'password';
\getenv password POSTGRES_AUDITOR_PASSWORD
CREATE ROLE cardclash_auditor LOGIN PASSWORD :'password';

SELECT format('CREATE DATABASE %I', service),
    format('REVOKE ALL ON DATABASE %I FROM PUBLIC', service),
    format('GRANT CONNECT ON DATABASE %I TO %I', service, 'cardclash_' || service)
FROM unnest(ARRAY['gateway', 'matchmaker', 'match', 'wallet']) service \gexec

GRANT CONNECT ON DATABASE match, wallet TO cardclash_auditor;
