\echo Use "ALTER EXTENSION lshsample UPDATE" to load this file. \quit

CREATE FUNCTION lshsample.planner_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'lsh_sql_planner_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.planner_support
    IS 'internal: planner support function of predict, assign, kmeans and sketch';

ALTER FUNCTION lshsample.predict(lshsample.model, "any") SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.assign(lshsample.model, "any") SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.kmeans_step(internal, "any", integer)
    SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.kmeans_step(internal, "any", integer, jsonb)
    SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.sketch_step(internal, "any")
    SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.sketch_step(internal, "any", jsonb)
    SUPPORT lshsample.planner_support;
ALTER FUNCTION lshsample.sketch_step(internal, "any", jsonb, lshsample.model)
    SUPPORT lshsample.planner_support;
