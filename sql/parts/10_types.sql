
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
