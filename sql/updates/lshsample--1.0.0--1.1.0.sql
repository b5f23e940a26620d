\echo Use "ALTER EXTENSION lshsample UPDATE" to load this file. \quit

CREATE FUNCTION lshsample.scoring_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'lsh_sql_scoring_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.scoring_support
    IS 'internal: planner support function of predict and assign';

ALTER FUNCTION lshsample.predict(lshsample.model, "any") SUPPORT lshsample.scoring_support;
ALTER FUNCTION lshsample.assign(lshsample.model, "any") SUPPORT lshsample.scoring_support;
