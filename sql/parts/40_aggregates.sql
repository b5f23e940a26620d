
-- The sketch type.

CREATE TYPE lshsample.sketch;

CREATE FUNCTION lshsample.sketch_in(cstring) RETURNS lshsample.sketch
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_in(cstring)
    IS 'read a sketch from base64 text';

CREATE FUNCTION lshsample.sketch_out(lshsample.sketch) RETURNS cstring
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_out(lshsample.sketch)
    IS 'write a sketch as base64 text';

CREATE FUNCTION lshsample.sketch_recv(internal) RETURNS lshsample.sketch
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_recv(internal)
    IS 'read a sketch from its binary form';

CREATE FUNCTION lshsample.sketch_send(lshsample.sketch) RETURNS bytea
AS 'byteasend' LANGUAGE internal IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_send(lshsample.sketch)
    IS 'write a sketch in its binary form';

-- Uncompressed: its numbers would shrink little, and merging would wait for them to be expanded.
CREATE TYPE lshsample.sketch (
    INPUT = lshsample.sketch_in, OUTPUT = lshsample.sketch_out,
    RECEIVE = lshsample.sketch_recv, SEND = lshsample.sketch_send,
    STORAGE = external);
COMMENT ON TYPE lshsample.sketch IS 'a sample of rows that can be stored, merged and fitted';

CREATE FUNCTION lshsample.sketch_from_bytea(bytea) RETURNS lshsample.sketch
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_from_bytea(bytea)
    IS 'cast the binary form to a sketch';

CREATE CAST (bytea AS lshsample.sketch) WITH FUNCTION lshsample.sketch_from_bytea;
CREATE CAST (lshsample.sketch AS bytea) WITHOUT FUNCTION;

CREATE FUNCTION lshsample.fit_sketch(
    sketch lshsample.sketch, k integer DEFAULT NULL, algorithm text DEFAULT 'kmeans',
    prune boolean DEFAULT NULL, seed bigint DEFAULT 0, options jsonb DEFAULT '{}')
RETURNS lshsample.model
AS 'MODULE_PATHNAME', 'lsh_sql_fit_sketch' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 100000;
COMMENT ON FUNCTION lshsample.fit_sketch IS 'cluster the rows that a sketch stands for';

-- The aggregates.  All keep a sketch as their state, which can grow to SSPACE bytes.

CREATE FUNCTION lshsample.sketch_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_combine(internal, internal)
    IS 'internal: combine function of kmeans, sketch and merge';

CREATE FUNCTION lshsample.sketch_serialize(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_serialize(internal)
    IS 'internal: serial function of kmeans, sketch and merge';

CREATE FUNCTION lshsample.sketch_final(internal) RETURNS lshsample.sketch
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.sketch_final(internal)
    IS 'internal: final function of sketch and merge';

CREATE FUNCTION lshsample.kmeans_final(internal) RETURNS lshsample.model
AS 'MODULE_PATHNAME', 'lsh_sql_kmeans_final' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE COST 10000;
COMMENT ON FUNCTION lshsample.kmeans_final(internal)
    IS 'internal: final function of kmeans';

CREATE FUNCTION lshsample.kmeans_step(internal, "any", integer) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_kmeans_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.kmeans_step(internal, "any", integer)
    IS 'internal: transition function of kmeans';

CREATE AGGREGATE lshsample.kmeans("any", integer) (
    sfunc = lshsample.kmeans_step, stype = internal, sspace = 16000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.kmeans_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.kmeans("any", integer)
    IS 'cluster the points into k clusters, or as many as they show if k is NULL';

CREATE FUNCTION lshsample.kmeans_step(internal, "any", integer, jsonb) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_kmeans_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.kmeans_step(internal, "any", integer, jsonb)
    IS 'internal: transition function of kmeans';

CREATE AGGREGATE lshsample.kmeans("any", integer, jsonb) (
    sfunc = lshsample.kmeans_step, stype = internal, sspace = 16000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.kmeans_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.kmeans("any", integer, jsonb)
    IS 'cluster the points into k clusters, with options';

CREATE FUNCTION lshsample.sketch_step(internal, "any") RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.sketch_step(internal, "any")
    IS 'internal: transition function of sketch';

CREATE AGGREGATE lshsample.sketch("any") (
    sfunc = lshsample.sketch_step, stype = internal, sspace = 8000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.sketch_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.sketch("any")
    IS 'a uniform sketch of the points';

CREATE FUNCTION lshsample.sketch_step(internal, "any", jsonb) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.sketch_step(internal, "any", jsonb)
    IS 'internal: transition function of sketch';

CREATE AGGREGATE lshsample.sketch("any", jsonb) (
    sfunc = lshsample.sketch_step, stype = internal, sspace = 8000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.sketch_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.sketch("any", jsonb)
    IS 'a uniform sketch of the points, with options';

CREATE FUNCTION lshsample.sketch_step(internal, "any", jsonb, lshsample.model) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10
SUPPORT lshsample.planner_support;
COMMENT ON FUNCTION lshsample.sketch_step(internal, "any", jsonb, lshsample.model)
    IS 'internal: transition function of sketch';

CREATE AGGREGATE lshsample.sketch("any", jsonb, lshsample.model) (
    sfunc = lshsample.sketch_step, stype = internal, sspace = 8000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.sketch_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.sketch("any", jsonb, lshsample.model)
    IS 'a density-biased sketch of the points, with a model''s scaling and hash functions';

CREATE FUNCTION lshsample.merge_step(internal, lshsample.sketch) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_merge_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10000;
COMMENT ON FUNCTION lshsample.merge_step(internal, lshsample.sketch)
    IS 'internal: transition function of merge';

CREATE AGGREGATE lshsample.merge(lshsample.sketch) (
    sfunc = lshsample.merge_step, stype = internal, sspace = 8000000,
    combinefunc = lshsample.sketch_combine,
    serialfunc = lshsample.sketch_serialize, deserialfunc = lshsample.keep_serialized,
    finalfunc = lshsample.sketch_final, parallel = safe);
COMMENT ON AGGREGATE lshsample.merge(lshsample.sketch)
    IS 'the sketch of all the rows of these sketches';
