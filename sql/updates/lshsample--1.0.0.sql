\echo Use "CREATE EXTENSION lshsample" to load this file. \quit

-- Created here, not by the control file, so that the installing user does not own it.
CREATE SCHEMA lshsample;
GRANT USAGE ON SCHEMA lshsample TO PUBLIC;

-- The model type.

CREATE TYPE lshsample.model;

CREATE FUNCTION lshsample.model_in(cstring) RETURNS lshsample.model
    AS 'MODULE_PATHNAME', 'lsh_sql_model_in' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_in(cstring)
    IS 'read a model from its JSON text';

CREATE FUNCTION lshsample.model_out(lshsample.model) RETURNS cstring
    AS 'MODULE_PATHNAME', 'lsh_sql_model_out' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_out(lshsample.model)
    IS 'write a model as JSON text';

CREATE FUNCTION lshsample.model_recv(internal) RETURNS lshsample.model
    AS 'MODULE_PATHNAME', 'lsh_sql_model_recv' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_recv(internal)
    IS 'read a model from its binary form';

CREATE FUNCTION lshsample.model_send(lshsample.model) RETURNS bytea
    AS 'MODULE_PATHNAME', 'lsh_sql_model_send' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_send(lshsample.model)
    IS 'write a model in its binary form';

-- Uncompressed, so that predict can read the digest at the start of a stored model on its own.
CREATE TYPE lshsample.model (
    INPUT = lshsample.model_in,
    OUTPUT = lshsample.model_out,
    RECEIVE = lshsample.model_recv,
    SEND = lshsample.model_send,
    STORAGE = external
);
COMMENT ON TYPE lshsample.model IS 'fitted clusters: all that is needed to label a point';

CREATE FUNCTION lshsample.model_from_jsonb(jsonb) RETURNS lshsample.model
    AS 'MODULE_PATHNAME', 'lsh_sql_model_from_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_from_jsonb(jsonb)
    IS 'cast jsonb to a model';

CREATE FUNCTION lshsample.model_to_jsonb(lshsample.model) RETURNS jsonb
    AS 'MODULE_PATHNAME', 'lsh_sql_model_to_jsonb' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_to_jsonb(lshsample.model)
    IS 'cast a model to jsonb';

CREATE FUNCTION lshsample.model_to_json(lshsample.model) RETURNS json
    AS 'MODULE_PATHNAME', 'lsh_sql_model_to_json' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_to_json(lshsample.model)
    IS 'cast a model to json';

CREATE FUNCTION lshsample.model_from_bytea(bytea) RETURNS lshsample.model
    AS 'MODULE_PATHNAME', 'lsh_sql_model_from_bytea' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_from_bytea(bytea)
    IS 'cast the binary form to a model';

CREATE CAST (jsonb AS lshsample.model) WITH FUNCTION lshsample.model_from_jsonb AS ASSIGNMENT;
CREATE CAST (lshsample.model AS jsonb) WITH FUNCTION lshsample.model_to_jsonb AS ASSIGNMENT;
CREATE CAST (json AS lshsample.model) WITH INOUT AS ASSIGNMENT;
-- to_jsonb and jsonb_build_object look for this one; without it they would quote a model as a string.
CREATE CAST (lshsample.model AS json) WITH FUNCTION lshsample.model_to_json AS ASSIGNMENT;
CREATE CAST (bytea AS lshsample.model) WITH FUNCTION lshsample.model_from_bytea;
CREATE CAST (lshsample.model AS bytea) WITH FUNCTION lshsample.model_send;

CREATE FUNCTION lshsample.model_equal(lshsample.model, lshsample.model) RETURNS boolean
    AS 'MODULE_PATHNAME', 'lsh_sql_model_equal' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_equal(lshsample.model, lshsample.model)
    IS 'whether two models are the same in every field';

CREATE FUNCTION lshsample.model_hash(lshsample.model) RETURNS integer
    AS 'MODULE_PATHNAME', 'lsh_sql_model_hash' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.model_hash(lshsample.model)
    IS 'hash a model';

-- These let a model stand in GROUP BY, DISTINCT and UNION.
CREATE OPERATOR lshsample.= (
    LEFTARG = lshsample.model,
    RIGHTARG = lshsample.model,
    FUNCTION = lshsample.model_equal,
    COMMUTATOR = OPERATOR(lshsample.=),
    RESTRICT = pg_catalog.eqsel,
    JOIN = pg_catalog.eqjoinsel,
    HASHES
);
COMMENT ON OPERATOR lshsample.= (lshsample.model, lshsample.model) IS 'equal';

CREATE OPERATOR CLASS lshsample.model_ops DEFAULT FOR TYPE lshsample.model USING hash AS
    OPERATOR 1 lshsample.=,
    FUNCTION 1 lshsample.model_hash(lshsample.model);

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

-- Using a model.

-- Not strict: a NULL point may be a category, or be filled in with the mean.
CREATE FUNCTION lshsample.predict(model lshsample.model, x "any") RETURNS integer
    AS 'MODULE_PATHNAME', 'lsh_sql_predict' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 5;
COMMENT ON FUNCTION lshsample.predict IS 'the cluster of a point';

CREATE FUNCTION lshsample.assign(
    model lshsample.model, x "any",
    OUT cluster integer, OUT distance float8, OUT score float8, OUT is_noise boolean)
    AS 'MODULE_PATHNAME', 'lsh_sql_assign' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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
AS 'MODULE_PATHNAME', 'lsh_sql_kmeans_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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
AS 'MODULE_PATHNAME', 'lsh_sql_kmeans_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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
AS 'MODULE_PATHNAME', 'lsh_sql_sketch_step' LANGUAGE c IMMUTABLE PARALLEL SAFE COST 10;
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

CREATE FUNCTION lshsample.choose_k(
    source regclass, features text[] DEFAULT NULL, ks int[] DEFAULT NULL, options jsonb DEFAULT '{}',
    OUT k int, OUT cost float8, OUT silhouette float8, OUT davies_bouldin float8,
    OUT chosen boolean)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'lsh_sql_choose_k' LANGUAGE c STABLE PARALLEL UNSAFE ROWS 15;
COMMENT ON FUNCTION lshsample.choose_k IS 'how well each number of clusters fits a table, from one scan';

CREATE FUNCTION lshsample.describe(
    model lshsample.model,
    OUT cluster int, OUT feature text, OUT value float8, OUT overall float8, OUT z float8,
    OUT category text, OUT category_share float8, OUT shown text)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'lsh_sql_describe' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE ROWS 100;
COMMENT ON FUNCTION lshsample.describe IS 'what sets each cluster apart, feature by feature';

CREATE FUNCTION lshsample.ssec(model lshsample.model, true_centers float8[]) RETURNS float8
AS 'MODULE_PATHNAME', 'lsh_sql_ssec' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.ssec IS
    'the sum of squared distances from the true centres, over the best one-to-one matching';

CREATE FUNCTION lshsample.evaluate(
    model lshsample.model, source regclass, truth text DEFAULT NULL,
    OUT rows bigint, OUT cost float8, OUT silhouette float8, OUT davies_bouldin float8,
    OUT accuracy float8, OUT ari float8, OUT nmi float8, OUT f_measure float8)
AS 'MODULE_PATHNAME', 'lsh_sql_evaluate' LANGUAGE c STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION lshsample.evaluate IS 'how well a model fits a table, from one scan';

CREATE FUNCTION lshsample.plot(model lshsample.model, source regclass, format text DEFAULT 'text')
RETURNS text
AS 'MODULE_PATHNAME', 'lsh_sql_plot' LANGUAGE c STABLE PARALLEL UNSAFE;
COMMENT ON FUNCTION lshsample.plot IS 'a scatter plot of clusters, centres and noise, as text or svg';

CREATE FUNCTION lshsample.agreement_add(internal, "any", "any") RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_agreement_add' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.agreement_add IS 'transition function of ari and accuracy';

CREATE FUNCTION lshsample.agreement_combine(internal, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_agreement_combine' LANGUAGE c IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.agreement_combine IS 'combine function of ari and accuracy';

CREATE FUNCTION lshsample.agreement_serialize(internal) RETURNS bytea
AS 'MODULE_PATHNAME', 'lsh_sql_agreement_serialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.agreement_serialize IS 'serial function of ari and accuracy';

CREATE FUNCTION lshsample.agreement_deserialize(bytea, internal) RETURNS internal
AS 'MODULE_PATHNAME', 'lsh_sql_agreement_deserialize' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.agreement_deserialize IS 'deserial function of ari and accuracy';

CREATE FUNCTION lshsample.ari_final(internal) RETURNS float8
AS 'MODULE_PATHNAME', 'lsh_sql_ari' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.ari_final IS 'final function of ari';

CREATE FUNCTION lshsample.accuracy_final(internal) RETURNS float8
AS 'MODULE_PATHNAME', 'lsh_sql_accuracy' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION lshsample.accuracy_final IS 'final function of accuracy';

-- SSPACE allows for twenty labels a side: 512 slots of 32 bytes, and the labels themselves.
CREATE AGGREGATE lshsample.ari(a "any", b "any") (
    SFUNC = lshsample.agreement_add, STYPE = internal, SSPACE = 20480,
    FINALFUNC = lshsample.ari_final, COMBINEFUNC = lshsample.agreement_combine,
    SERIALFUNC = lshsample.agreement_serialize, DESERIALFUNC = lshsample.agreement_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE lshsample.ari("any", "any") IS 'the adjusted Rand index of two labellings';

CREATE AGGREGATE lshsample.accuracy(cluster "any", truth "any") (
    SFUNC = lshsample.agreement_add, STYPE = internal, SSPACE = 20480,
    FINALFUNC = lshsample.accuracy_final, COMBINEFUNC = lshsample.agreement_combine,
    SERIALFUNC = lshsample.agreement_serialize, DESERIALFUNC = lshsample.agreement_deserialize,
    PARALLEL = SAFE);
COMMENT ON AGGREGATE lshsample.accuracy("any", "any") IS
    'the share of rows that the best one-to-one matching of clusters to classes gets right';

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

CREATE FUNCTION lshsample.progress_reports(
    OUT pid int, OUT datid oid, OUT relid oid, OUT phase text, OUT done bigint, OUT total bigint,
    OUT started timestamptz)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'lsh_sql_progress' LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION lshsample.progress_reports IS 'the rows behind the view lshsample.progress';

CREATE VIEW lshsample.progress WITH (security_invoker) AS
SELECT r.pid, d.datname, r.relid,
       CASE WHEN d.datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
            THEN r.relid::pg_catalog.regclass END AS source,
       r.phase, r.done, r.total, r.started
  FROM lshsample.progress_reports() AS r
  LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) r.datid;
COMMENT ON VIEW lshsample.progress IS 'the phase and progress of each running call';
GRANT SELECT ON lshsample.progress TO PUBLIC;
