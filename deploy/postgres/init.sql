-- Run once, by psql as the administrator: a database and a role for each service, and the auditors' role.
-- The passwords come from the environment. `cardclash migrate` makes the schemas and the grants.
\set ON_ERROR_STOP on
-- So that a failed statement's password stays out of the server's log. Only a superuser may set it.
SELECT 'SET log_min_error_statement = panic' WHERE current_setting('is_superuser')::boolean \gexec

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
