-- What the fuzzer calls, and the inputs that it starts from.  Each fuzz_NAME(bytea) is a target.

CREATE FUNCTION fuzz(target regproc, arguments text[]) RETURNS void
	AS '$libdir/lshsample', 'lsh_fuzz' LANGUAGE c STRICT;
CREATE FUNCTION receive(bytes bytea, type anyelement) RETURNS anyelement
	AS '$libdir/lshsample', 'lsh_fuzz_receive' LANGUAGE c;

SELECT fixtures.generate('drawn', 24, dims => 2, k => 3, noise => 0.1, layout => 'columns');
CREATE TABLE points AS
SELECT id, c1 AS a, c2 AS b, (ARRAY['x', 'y', NULL, 'é'])[1 + id % 4] AS c,
	   (1 + id % 3)::float8 AS w, ARRAY[c1, c2, c1 * c2]::real[] AS v
  FROM drawn UNION ALL VALUES (0, 1e300, 'NaN'::float8, '', 0, '{0,0,0}'::real[]);
ALTER TABLE points ADD PRIMARY KEY (id);

-- Run queries on a value.  Each may refuse it, but none may fail on its own account.
CREATE FUNCTION attempt(value anyelement, VARIADIC queries text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	query text;
BEGIN
	FOREACH query IN ARRAY queries LOOP
		BEGIN
			EXECUTE 'SELECT ' || query USING value;
		EXCEPTION
			WHEN internal_error THEN RAISE;
			WHEN OTHERS THEN NULL;
		END;
	END LOOP;
END $$;

-- Whatever exists as a value must be restored from a dump.
CREATE FUNCTION restored(value anyelement) RETURNS anyelement LANGUAGE plpgsql STRICT AS $$
DECLARE
	copy ALIAS FOR $0;
BEGIN
	copy := value::text;
	ASSERT copy::text = value::text, 'a value changed on its way through text';
	RETURN copy;
EXCEPTION WHEN data_exception THEN
	RAISE assert_failure USING MESSAGE = 'a value cannot be read back: ' || SQLERRM;
END $$;

CREATE FUNCTION use(model lshsample.model) RETURNS void LANGUAGE sql
RETURN attempt(restored(model),
	'count(lshsample.predict($1, p)), count(lshsample.assign($1, p)) FROM points AS p',
	'lshsample.assign($1, ARRAY[0.5, 0.5]), lshsample.assign($1, ARRAY[1e308, -1e308])',
	'count(*) FROM lshsample.centers($1) UNION ALL SELECT count(*) FROM lshsample.describe($1)',
	'lshsample.ssec($1, ''{{0,0},{1,1},{0,1}}'')',
	'lshsample.evaluate($1, ''points'', ''c''), lshsample.plot($1, ''points'', ''svg'')',
	'restored(lshsample.fit_sketch(lshsample.sketch(p, ''{}'', $1), k => 2)) FROM points AS p',
	'restored(lshsample.fit(''points'', ''{a,b}'', options => jsonb_build_object(''init'', $1)))');

CREATE TABLE models AS SELECT lshsample.fit('points', features, k, algorithm, options => options) AS model
  FROM (VALUES ('{a,b}'::text[], 3, 'kmeans', '{}'::jsonb), ('{a,b,c}', 2, 'kmeans', '{}'),
			   ('{v}', 2, 'kmeans', '{"metric": "cosine"}'), ('{c}', 2, 'kmeans', '{}'),
			   ('{a,v}', 2, 'hdma', '{"missing": "mean", "weight_column": "w"}'),
			   ('{a,b}', NULL, 'affinity', '{}'), ('{a,b}', NULL, 'canopy', '{}'),
			   ('{a,b,c}', NULL, 'nnaf', '{}')) AS kinds (features, k, algorithm, options);

CREATE TABLE sketches AS
SELECT lshsample.sketch(p, options) AS sketch
  FROM points AS p, (VALUES ('{"features": ["a", "b"]}'::jsonb),
							('{"features": ["a", "c"], "sample_size": 8}'),
							('{"features": ["v"], "metric": "cosine", "weight_column": "w"}'))
	   AS kinds (options) GROUP BY options
UNION ALL
SELECT lshsample.sketch(p, '{"sample_size": 8}', model)
  FROM points AS p, (SELECT * FROM models LIMIT 2) AS templates GROUP BY model;

CREATE FUNCTION use(sketch lshsample.sketch) RETURNS void LANGUAGE sql
RETURN attempt(restored(sketch), VARIADIC ARRAY[
	'restored(lshsample.fit_sketch($1, k => 2))',
	'restored(lshsample.fit_sketch($1, algorithm => (ARRAY[''kmeans'', ''hdma'', ''affinity'', '
		'''canopy'', ''nnaf''])[1 + abs(hashtext($1::text) % 5)]))',
	'restored(lshsample.merge(s)) FROM (VALUES ($1), ($1)) AS twice (s)'] || ARRAY(
	SELECT format('restored(lshsample.fit_sketch(lshsample.merge(s), k => 2)) FROM (SELECT sketch '
				  'FROM sketches WHERE ctid = %L UNION ALL SELECT $1) AS pair (s)', ctid)
	  FROM sketches));

CREATE FUNCTION fuzz_model_text(bytes bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF length(bytes) % 4 = 0 THEN
		PERFORM use(convert_from(bytes, 'UTF8')::jsonb::lshsample.model);
	ELSE
		PERFORM use(convert_from(bytes, 'UTF8')::lshsample.model);
	END IF;
END $$;

CREATE FUNCTION fuzz_model_binary(bytes bytea) RETURNS void LANGUAGE plpgsql
AS 'BEGIN PERFORM use(receive(bytes, NULL::lshsample.model)); END';

CREATE FUNCTION fuzz_sketch_text(bytes bytea) RETURNS void LANGUAGE plpgsql
AS 'BEGIN PERFORM use(convert_from(bytes, ''UTF8'')::lshsample.sketch); END';

CREATE FUNCTION fuzz_sketch_binary(bytes bytea) RETURNS void LANGUAGE plpgsql
AS 'BEGIN PERFORM use(receive(bytes, NULL::lshsample.sketch)); END';

-- An aggregate takes every argument as an option, so the same object feeds each kind of call.
CREATE FUNCTION fuzz_options(bytes bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM attempt(convert_from(bytes, 'UTF8')::jsonb,
		'restored(lshsample.kmeans(p, 2, $1)) FROM points AS p',
		'restored(lshsample.sketch(p, $1)) FROM points AS p',
		'restored(lshsample.fit(''points'', ''{a,b,c}'', ($1 ->> ''k'')::int, $1 ->> ''algorithm'', '
			'$1 ->> ''sampler'', ($1 ->> ''sample_size'')::int, '
			'options => $1 - ''{k,algorithm,sampler,sample_size,features}''::text[]))',
		'count(*) FROM lshsample.sample(NULL::points, ''{a,b}'', 8, $1 ->> ''sampler'', '
			'options => $1 - ''sampler'')',
		'count(*) FROM lshsample.choose_k(''points'', ''{a,b}'', ''{2,3}'', $1)',
		'restored(lshsample.from_centers(''{{0,1},{1,0}}'', $1))');
END $$;

CREATE TABLE options (options jsonb);
INSERT INTO options VALUES
	('{"scale": "minmax", "metric": "euclidean"}'),
	('{"features": ["v"], "metric": "cosine", "seed": 3, "prune": false}'),
	('{"features": ["a", "b", "c"], "weight_column": "w", "feature_weights": {"a": 2, "b": 0.5},
	   "categorical": ["c"], "category_weight": 0.5, "missing": "mean"}'),
	('{"k": 2, "balance": 0.5, "contamination": 0.1, "refine_passes": 1, "max_iter": 5}'),
	('{"features": ["a", "b"], "init": [[0, 0], [1, 1]]}'),
	('{"init": "farthest", "max_k": 4, "sampler": "none"}'),
	('{"init": "rotation", "k": 3, "sampler": "uniform", "sample_size": 9}'),
	('{"width": 0.5, "hashes": 3, "tables": 2, "density_exponent": 0.5}'),
	('{"width": 0.5, "hashes": 3, "tables": 2, "sample_size": 10, "k": 2}'),
	('{"sampler": "stratified", "strata": 3, "precision": 0.1, "allocation": "neyman"}'),
	('{"sampler": "stratified", "by": ["c"], "allocation": "equal"}'),
	('{"algorithm": "hdma", "k": 2, "spread": 0.3, "noise_count": 2}'),
	('{"algorithm": "affinity", "damping": 0.7, "preference": -2, "stable_iter": 5}'),
	('{"algorithm": "canopy", "t1": 0.8, "t2": 0.4, "link_distance": 0.3, "min_size": 2}'),
	('{"algorithm": "nnaf", "link_distance": 0.3, "min_size": 2}'),
	('{"labels": "view", "max_drift": 1, "n_clusters": 3}');

CREATE VIEW seeds (target, bytes) AS
SELECT 'model_text', convert_to(model::text, 'UTF8') FROM models UNION ALL
SELECT 'model_binary', lshsample.model_send(model) FROM models UNION ALL
SELECT 'sketch_text', convert_to(sketch::text, 'UTF8') FROM sketches UNION ALL
SELECT 'sketch_binary', lshsample.sketch_send(sketch) FROM sketches UNION ALL
SELECT 'options', convert_to(options::text, 'UTF8') FROM options;

CREATE VIEW words (word) AS
SELECT DISTINCT found[1]
  FROM seeds, regexp_matches(encode(bytes, 'escape'), '"([a-z_]{2,20})"', 'g') AS found
 WHERE target IN ('model_text', 'options')
UNION VALUES ('null'), ('true'), ('[]'), ('{}');

CREATE FUNCTION write_seed(bytes bytea, path text) RETURNS int LANGUAGE plpgsql AS $$
DECLARE
	object oid := lo_from_bytea(0, bytes);
BEGIN
	RETURN lo_export(object, path);
END $$;
