-- Anomaly scores on the public sets, against what Isolation Forest reaches there.
SELECT plan(6);

CREATE FUNCTION auc(source regclass, features text[], algorithm text, normal text) RETURNS float8
LANGUAGE plpgsql AS $$
DECLARE
	result float8;
BEGIN
	-- The share of (anomaly, normal) pairs in the right order; ties count against.
	EXECUTE format(
		'SELECT (sum(rank) FILTER (WHERE odd) - sum(odd::int) * (sum(odd::int) + 1) / 2.0) '
		'/ sum(odd::int) / sum((NOT odd)::int) FROM ('
		'SELECT label <> $2 AS odd, row_number() OVER (ORDER BY score, label = $2) AS rank '
		'FROM %s AS t, lshsample.assign($1, t)) AS ranked', source)
	   INTO result USING lshsample.fit(source, features, algorithm => algorithm), normal;
	RETURN result;
END $$;

CREATE FUNCTION public_checks() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
	shuttle text[] := fixtures.load('shuttle');
	htru2 text[] := fixtures.load('htru2');
	algorithm text;
	model lshsample.model;
BEGIN
	DELETE FROM shuttle WHERE label = 'High';
	FOREACH algorithm IN ARRAY '{hdma,kmeans}'::text[] LOOP
		RETURN NEXT cmp_ok(auc('shuttle', shuttle, algorithm, 'Rad.Flow'), '>=', 0.978::float8,
						   algorithm || ' ranks shuttle within 0.02 of 0.998');
		RETURN NEXT cmp_ok(auc('htru2', htru2, algorithm, '0'), '>=', 0.905::float8,
						   algorithm || ' ranks htru2 within 0.02 of 0.925');
	END LOOP;

	CREATE VIEW even AS SELECT * FROM shuttle WHERE id % 2 = 0;
	FOREACH algorithm IN ARRAY '{hdma,kmeans}'::text[] LOOP
		model := lshsample.fit('even', shuttle, algorithm => algorithm,
							   options => '{"contamination": 0.01}');
		RETURN NEXT ok(avg(is_noise::int) BETWEEN 0.008 AND 0.012,
					   algorithm || ' flags 1% of the rows of shuttle that it never saw')
			   FROM shuttle AS t, lshsample.assign(model, t) WHERE id % 2 = 1;
	END LOOP;
END $$;

SELECT public_checks() WHERE fixtures.has_data();
SELECT skip('the public sets are absent', 6) WHERE NOT fixtures.has_data();

SELECT * FROM finish();
