
-- Fitting and sampling.  These start parallel workers of their own, so no worker may call them.

CREATE FUNCTION lshsample.fit(
    source regclass, features text[] DEFAULT NULL, k integer DEFAULT NULL,
    algorithm text DEFAULT 'kmeans', sampler text DEFAULT 'density',
    sample_size integer DEFAULT NULL, prune boolean DEFAULT NULL, seed bigint DEFAULT 0,
    key text[] DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS lshsample.model
AS 'MODULE_PATHNAME', 'lsh_sql_fit' LANGUAGE c STABLE PARALLEL UNSAFE COST 100000;
COMMENT ON FUNCTION lshsample.fit IS 'cluster a table or view and return the model';

CREATE FUNCTION lshsample.sample(
    source anyelement, features text[] DEFAULT NULL, sample_size integer DEFAULT NULL,
    sampler text DEFAULT 'density', prune boolean DEFAULT NULL, seed bigint DEFAULT 0,
    key text[] DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS TABLE (item anyelement, sample_weight double precision, stratum bigint)
AS 'MODULE_PATHNAME', 'lsh_sql_sample' LANGUAGE c STABLE PARALLEL UNSAFE ROWS 20000;

-- An untyped literal cannot be anyelement.  This form takes it, only to say what to write instead.
CREATE FUNCTION lshsample.sample(
    source text, features text[] DEFAULT NULL, sample_size integer DEFAULT NULL,
    sampler text DEFAULT 'density', prune boolean DEFAULT NULL, seed bigint DEFAULT 0,
    key text[] DEFAULT NULL, options jsonb DEFAULT '{}')
RETURNS TABLE (item text, sample_weight double precision, stratum bigint)
AS 'MODULE_PATHNAME', 'lsh_sql_sample' LANGUAGE c STABLE PARALLEL UNSAFE;

COMMENT ON FUNCTION lshsample.sample(anyelement, text[], integer, text, boolean, bigint, text[], jsonb)
    IS 'a weighted sample of the rows of a table, given as NULL::table';
COMMENT ON FUNCTION lshsample.sample(text, text[], integer, text, boolean, bigint, text[], jsonb)
    IS 'raises an error that shows how to name the table';

CREATE FUNCTION lshsample.suggest_width(source regclass, features text[] DEFAULT NULL)
RETURNS double precision
AS 'MODULE_PATHNAME', 'lsh_sql_suggest_width' LANGUAGE c STABLE PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION lshsample.suggest_width
    IS 'a bucket width, in the columns'' units, at which neighbouring rows share buckets';

-- The aggregate through which the functions above scan views, foreign tables and shards.

CREATE FUNCTION lshsample.keep_serialized(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_keep_serialized' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.keep_serialized IS 'internal: deserial function of the aggregates';

CREATE FUNCTION lshsample.scan_part_step(internal, bytea, VARIADIC "any") RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_part_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION lshsample.scan_part_step IS 'internal: transition function of scan_part';

CREATE FUNCTION lshsample.scan_part_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_part_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.scan_part_combine IS 'internal: combine function of scan_part';

CREATE FUNCTION lshsample.scan_part_serialize(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'lsh_sql_part_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.scan_part_serialize IS 'internal: serial function of scan_part';

CREATE FUNCTION lshsample.scan_part_final(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'lsh_sql_part_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.scan_part_final IS 'internal: final function of scan_part';

CREATE AGGREGATE lshsample.scan_part(bytea, VARIADIC "any") (
    sfunc = lshsample.scan_part_step, stype = internal, sspace = 16000000,
    combinefunc = lshsample.scan_part_combine,
    serialfunc = lshsample.scan_part_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.scan_part_final, finalfunc_modify = read_write,
    parallel = safe);
COMMENT ON AGGREGATE lshsample.scan_part(bytea, VARIADIC "any")
    IS 'internal: runs one part of a scan for fit, sample and evaluate';

CREATE FUNCTION lshsample.scan_shard(bytea, oid, boolean, text[]) RETURNS bytea
AS 'MODULE_PATHNAME', 'lsh_sql_scan_shard' LANGUAGE c STABLE STRICT PARALLEL UNSAFE COST 10000;
COMMENT ON FUNCTION lshsample.scan_shard IS 'internal: runs scan_part over one shard of Citus';

CREATE FUNCTION lshsample.scan_speaks(integer, boolean) RETURNS boolean
AS 'MODULE_PATHNAME', 'lsh_sql_scan_speaks' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.scan_speaks IS 'internal: checks that a shard can run scan_part';

CREATE FUNCTION lshsample.scan_picks(bytea, VARIADIC "any") RETURNS boolean
AS 'MODULE_PATHNAME', 'lsh_sql_scan_picks' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
COMMENT ON FUNCTION lshsample.scan_picks IS 'internal: whether sample picked this row';
