
CREATE FUNCTION lshsample.cluster(
    source regclass, features text[] DEFAULT NULL, k int DEFAULT NULL,
    algorithm text DEFAULT 'kmeans', sampler text DEFAULT 'density', sample_size int DEFAULT NULL,
    prune boolean DEFAULT NULL, seed bigint DEFAULT 0, key text[] DEFAULT NULL,
    options jsonb DEFAULT '{}', output text DEFAULT NULL)
RETURNS TABLE (cluster int, size bigint, share float8, radius float8, summary text)
AS 'MODULE_PATHNAME', 'lsh_sql_cluster' LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 20;
COMMENT ON FUNCTION lshsample.cluster IS
    'fit a model to a table, and write its labels, centres and run to <output>, <output>_centers and <output>_runs';

CREATE FUNCTION lshsample.label(
    model lshsample.model, source regclass, output text, key text[] DEFAULT NULL,
    options jsonb DEFAULT '{}')
RETURNS TABLE (cluster int, size bigint, share float8, radius float8, summary text)
AS 'MODULE_PATHNAME', 'lsh_sql_label' LANGUAGE c VOLATILE PARALLEL UNSAFE ROWS 20;
COMMENT ON FUNCTION lshsample.label IS
    'label a table with a given model, writing the same three relations as cluster';

CREATE FUNCTION lshsample.current_model(output text) RETURNS lshsample.model
AS 'MODULE_PATHNAME', 'lsh_sql_current_model' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION lshsample.current_model IS 'the model of an output''s last run';

CREATE FUNCTION lshsample.drop_output(output text, missing_ok boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'lsh_sql_drop_output' LANGUAGE c VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION lshsample.drop_output IS 'drop an output''s labels, centres and runs';

CREATE FUNCTION lshsample.view_model(runs regclass) RETURNS lshsample.model
AS 'MODULE_PATHNAME', 'lsh_sql_view_model' LANGUAGE c STABLE STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION lshsample.view_model IS
    'internal: the model that a labels view applies, for those who may read the view or the runs';

CREATE FUNCTION lshsample.output_mark() RETURNS trigger
AS 'MODULE_PATHNAME', 'lsh_sql_output_mark' LANGUAGE c;
COMMENT ON FUNCTION lshsample.output_mark IS
    'internal: does nothing; its trigger marks a relation that cluster or label created';
