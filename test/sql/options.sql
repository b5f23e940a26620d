-- Arguments and options: what is refused, and what the error suggests.
CREATE TABLE pairs AS
SELECT i AS id, (i % 2 * 10 + i % 3)::float8 AS a, (i % 5)::float8 AS b, 'g' || i % 4 AS tag
  FROM generate_series(1, 60) AS i;

-- The SQLSTATE, message and hint of a call, or "accepted".
CREATE FUNCTION outcome(call text) RETURNS text LANGUAGE plpgsql SET client_min_messages = error AS $$
DECLARE
	hint text;
BEGIN
	EXECUTE 'SELECT lshsample.' || call;
	RETURN 'accepted';
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
	RETURN format('%s %s. %s', SQLSTATE, SQLERRM, hint);
END $$;
CREATE FUNCTION fitting(options jsonb, arguments text DEFAULT 'k => 2') RETURNS text LANGUAGE sql
RETURN outcome(format($$fit('pairs', '{a,b}', %s, options => %L)$$, arguments, options));
\pset format unaligned
\pset tuples_only on

-- A misspelt name, or another library's, gets the right one.
SELECT fitting(jsonb_build_object(name, 1))
  FROM unnest('{metrik,Scale,max_iters,n_clusters,random_state,sample_weight,zzz}'::text[]) AS name;
SELECT outcome($$choose_k('pairs', '{a,b}', options => '{"random_state": 1}')$$);

-- An argument is not an option where the call has it.
SELECT fitting(jsonb_build_object(name, 1)) FROM unnest('{k,seed,sampler}'::text[]) AS name;
SELECT outcome($$cluster('pairs', '{a,b}', options => '{"output": "x"}')$$);

-- An option of another call, algorithm or sampler is refused.
SELECT fitting('{"max_drift": 1}');
SELECT outcome($$from_centers('{{0},{1}}', '{"balance": 1}')$$);
SELECT fitting('{"damping": 0.7}');
SELECT fitting('{"by": ["tag"]}');
SELECT fitting('{"t1": 1}', $$algorithm => 'nnaf'$$);
SELECT fitting('{}', $$k => 2, algorithm => 'canopy'$$);
SELECT fitting('{}', $$k => 2, sampler => 'none', sample_size => 10$$);

-- Hashing serves pruning too, so its options apply to any sampler that prunes.
SELECT fitting('{"width": 3}', $$k => 2, sampler => 'uniform'$$);
SELECT fitting('{"width": 3}', $$k => 2, sampler => 'uniform', prune => true$$);

-- Values of the wrong type.
SELECT fitting(options) FROM unnest(ARRAY[
	'[]', '"scale"', '{"scale": 1}', '{"scale": "robust"}', '{"hashes": 2.5}', '{"width": "1"}',
	'{"weight_column": ["a"]}', '{"categorical": [1]}', '{"feature_weights": [1]}',
	'{"feature_weights": {"a": "x"}}']::jsonb[]) AS options;
SELECT outcome($$choose_k('pairs', '{a,b}', options => '{"seed": 1e19}')$$);
SELECT outcome($$choose_k('pairs', '{a,b}', options => '{"prune": 1}')$$);

-- Values out of range, and past a stated limit.
SELECT fitting(options) FROM unnest(ARRAY[
	'{"balance": 1.5}', '{"contamination": 1}', '{"width": 0}', '{"width": 1e999}', '{"hashes": 0}',
	'{"tables": 65}', '{"max_iter": 1e30}', '{"feature_weights": {"a": -1}}']::jsonb[]) AS options;
SELECT fitting('{}', arguments) FROM unnest(ARRAY[
	'k => 0', 'k => 100001', 'sample_size => -1', $$algorithm => 'dbscan'$$]) AS arguments;

-- Lists of names.
SELECT outcome(format($$fit('pairs', %L)$$, names))
  FROM unnest(ARRAY['{}', '{a,NULL}', '{a,b,a}']) AS names;
SELECT outcome($$fit('pairs', array_fill('a'::text, '{2000}'))$$);

-- Settings that contradict each other.
SELECT fitting('{"max_k": 1}');
SELECT fitting('{}', 'k => 5, sample_size => 4');
SELECT fitting('{"preference": -1}', $$k => 2, algorithm => 'affinity'$$);
SELECT fitting('{"t1": 1, "t2": 2}', $$algorithm => 'canopy'$$);
SELECT fitting('{"by": "tag", "strata": 3}', $$sampler => 'stratified'$$);
SELECT fitting('{"precision": 0.1}', $$sampler => 'stratified', sample_size => 20$$);

-- Centres to start from must be a full rectangle of numbers, one row for each cluster.
SELECT fitting(jsonb_build_object('init', init)) FROM unnest(ARRAY[
	'"random"', 'true', '[]', '[[]]', '[[0, 0], [1]]', '[[0, null], [1, 1]]', '[[0, 1e999], [1, 1]]',
	'[[0, 0], [1, 1], [2, 2]]', '{"version": 1}']::jsonb[]) AS init;

-- NULL, JSON null and "auto" leave the defaults, and a choice may be in any letter case.
SELECT lshsample.fit('pairs', '{a,b}', 2, NULL, NULL, NULL, NULL, NULL, NULL, options)::text =
	   lshsample.fit('pairs', '{a,b}', 2)::text
  FROM unnest(ARRAY[NULL, 'null', '{"width": null, "damping": null}',
					'{"balance": "auto", "scale": "AUTO", "metric": "Euclidean"}']::jsonb[]) AS options;

-- "init" takes centres, a model, or a model's text, and each of them sets k.
SELECT (SELECT count(*) FROM lshsample.centers(lshsample.fit('pairs', '{a,b}', options => options)))
  FROM lshsample.fit('pairs', '{a,b}', 3) AS model,
	   unnest(ARRAY[jsonb_build_object('init', '{{0,0},{10,0},{10,4}}'::float8[]),
					jsonb_build_object('init', model),
					jsonb_build_object('init', model::text)]) AS options;

DROP FUNCTION fitting, outcome;
DROP TABLE pairs;
