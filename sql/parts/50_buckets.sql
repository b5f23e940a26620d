
-- Bucket keys.

CREATE FUNCTION lshsample.bucket(
    x "any", width float8, hashes integer DEFAULT 10, seed bigint DEFAULT 0)
    RETURNS bigint
    AS 'MODULE_PATHNAME', 'lsh_sql_bucket' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 5;
COMMENT ON FUNCTION lshsample.bucket IS 'a key that nearby points tend to share';

CREATE FUNCTION lshsample.buckets(
    x "any", width float8, hashes integer DEFAULT 10, tables integer DEFAULT 8,
    seed bigint DEFAULT 0)
    RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'lsh_sql_buckets' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION lshsample.buckets
    IS 'one key for each hash table; nearby points tend to share at least one';

CREATE FUNCTION lshsample.cosine_buckets(
    x "any", hashes integer, tables integer, seed bigint DEFAULT 0)
    RETURNS bigint[]
    AS 'MODULE_PATHNAME', 'lsh_sql_cosine_buckets'
    LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 20;
COMMENT ON FUNCTION lshsample.cosine_buckets
    IS 'one key for each hash table; points in a similar direction tend to share at least one';
