
-- Using a model.

CREATE FUNCTION lshsample.planner_support(internal) RETURNS internal
    AS 'MODULE_PATHNAME', 'lsh_sql_planner_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.planner_support
    IS 'internal: planner support function of predict, assign, kmeans and sketch';

-- Not strict: a NULL point may be a category, or be filled in with the mean.
CREATE FUNCTION lshsample.predict(model lshsample.model, x "any") RETURNS integer
    AS 'MODULE_PATHNAME', 'lsh_sql_predict' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5
    SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.predict IS 'the cluster of a point';

CREATE FUNCTION lshsample.assign(
    model lshsample.model, x "any",
    OUT cluster integer, OUT distance float8, OUT score float8, OUT is_noise boolean)
    AS 'MODULE_PATHNAME', 'lsh_sql_assign' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
    SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.assign
    IS 'the cluster of a point, its distance, its anomaly score and whether it is noise';

CREATE FUNCTION lshsample.centers(model lshsample.model)
    RETURNS TABLE (cluster integer, size bigint, share float8, radius float8,
                   outlier_factor float8, summary text, center float8[])
    AS 'MODULE_PATHNAME', 'lsh_sql_centers' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 10;
COMMENT ON FUNCTION lshsample.centers IS 'one row for each cluster of a model';

CREATE FUNCTION lshsample.from_centers(centers float8[], options jsonb DEFAULT '{}')
    RETURNS lshsample.model
    AS 'MODULE_PATHNAME', 'lsh_sql_from_centers' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100;
COMMENT ON FUNCTION lshsample.from_centers
    IS 'a model from a two-dimensional array of centres computed elsewhere';
