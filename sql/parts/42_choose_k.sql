
CREATE FUNCTION lshsample.choose_k(
    source regclass, features text[] DEFAULT NULL, ks int[] DEFAULT NULL, options jsonb DEFAULT '{}',
    OUT k int, OUT cost float8, OUT silhouette float8, OUT davies_bouldin float8,
    OUT chosen boolean)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'lsh_sql_choose_k' LANGUAGE c STABLE PARALLEL UNSAFE ROWS 15;
COMMENT ON FUNCTION lshsample.choose_k IS 'how well each number of clusters fits a table, from one scan';
