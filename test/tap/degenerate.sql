-- Small tables of heaps, ties, extreme values and extreme weights: every algorithm gives a model.
SET client_min_messages = error;
SELECT no_plan();
SELECT fixtures.reseed(1, 1);

CREATE FUNCTION pick(choices anyarray) RETURNS anyelement LANGUAGE sql
AS 'SELECT choices[1 + floor(random() * cardinality(choices))::int]';

CREATE FUNCTION draw(kind int, id int) RETURNS float8 LANGUAGE sql
RETURN CASE kind WHEN 0 THEN 0 WHEN 1 THEN id % 2 WHEN 2 THEN floor(6 * random())
				 WHEN 3 THEN greatest(0, random() - 0.8) WHEN 4 THEN 2 ^ (id % 200)
				 WHEN 5 THEN pick('{1e-300,0,1,1e300}'::float8[]) WHEN 6 THEN 1e15 + id % 7
				 WHEN 7 THEN id % 3 * 20 - ln(1 - random()) ELSE random() END;

CREATE TEMP TABLE t (id int PRIMARY KEY, a float8, b float8, c text, w float8);

-- Returns what went wrong, or NULL.
CREATE FUNCTION try_one(algorithm text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	kinds int[] := ARRAY[floor(9 * random()), floor(9 * random()), pick('{1,2,5}'::int[])];
	weights float8[] := string_to_array(pick('{1,1,"1,1,1,1e4","5e-324","5e-324,1,1e50"}'::text[]), ',');
	features text[] := pick('{"{a}","{a,b}","{a,c}","{a,b,c}","{c}"}'::text[]);
	rows int := pick('{1,2,3,15,16,17,40,130,600}'::int[]);
	k int := CASE WHEN algorithm NOT IN ('canopy', 'nnaf') THEN pick('{NULL,NULL,1,2,7}'::int[]) END;
	options jsonb := '{"weight_column": "w"}' || pick(ARRAY[
		'{}', '{}', '{"contamination": 0.1}', '{"scale": "none"}', '{"feature_weights": {"a": 0}}',
		'{"metric": "cosine", "contamination": 0.1}',
		'{"metric": "cosine"}', '{"metric": "cosine", "feature_weights": {"a": 0}}']::jsonb[]);
	model lshsample.model;
BEGIN
	TRUNCATE t;
	INSERT INTO t SELECT id, draw(kinds[1], id), draw(kinds[2], id), 'c' || id % kinds[3], pick(weights)
	  FROM generate_series(1, rows) AS id;
	BEGIN
		model := lshsample.fit('t', features, k, algorithm, sample_size => pick('{NULL,NULL,20}'::int[]),
							   options => options);
	EXCEPTION WHEN data_exception OR undefined_column THEN
		-- Options that do not fit the features are refused, and so is a table with no usable row.
		RETURN NULL;
	END;
	PERFORM model::text::lshsample.model, lshsample.evaluate(model, 't'), lshsample.plot(model, 't');
	RETURN NULL;
EXCEPTION WHEN OTHERS THEN
	RETURN format('%s %s: %s rows of %s, weights %s, %s, k = %s, %s', SQLSTATE, SQLERRM, rows, kinds,
				  weights, features, k, options);
END $$;

SELECT is(string_agg(try_one(algorithm), E'\n'), NULL, algorithm)
  FROM unnest('{kmeans,hdma,affinity,canopy,nnaf}'::text[]) AS algorithm, generate_series(1, 150)
 GROUP BY algorithm;

SELECT * FROM finish();
