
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
