-- The k that is chosen, on generated and public data.
SET client_min_messages = warning;
SELECT no_plan();
SELECT fixtures.reseed(1, 1);

CREATE FUNCTION normal() RETURNS float8 LANGUAGE sql
RETURN sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random());
CREATE FUNCTION chosen(source text, features text[]) RETURNS int LANGUAGE sql
RETURN (SELECT count(*) FROM lshsample.centers(lshsample.fit(source::regclass, features)));

SELECT fixtures.generate('t', 60000, skew => 2, noise => 0.05, seed => 31);
SELECT is(chosen('t', '{x}'), 20, 'skew and noise');
SELECT fixtures.generate('t', 60000, dims => 3, k => 7, skew => 2, noise => 0.05, layout => 'columns', seed => 32);
SELECT is(chosen('t', '{c1,c2,c3}'), 7, 'skew and noise in three columns');
SELECT fixtures.generate('t', 30000, dims => 2, k => 4, layout => 'columns', seed => 33);
SELECT is(chosen('t', '{c1,c2}'), 4, 'two columns');
UPDATE t SET c1 = round(50 * c1), c2 = round(50 * c2);
SELECT is(chosen('t', '{c1,c2}'), 4, 'rounded to one sigma');

CREATE TABLE masses AS
SELECT a, b, c, a + 0.1 * b AS near_a, random() AS u, random() AS v, floor(5 * random()) AS rating,
	   id % 4 % 2 * 10 + random() AS square_x, id % 4 / 2 * 10 + random() AS square_y,
	   id % 2 * 10 + random() AS twin_x, id % 4 AS truth,
	   'kind ' || id % 4 AS kind, 'shift ' || id % 4 / 2 AS shift,
	   'site ' || id % 2 AS site, 'tag ' || floor(3 * random()) AS tag,
	   'lot ' || floor(3 * random()) AS lot, 'bin ' || floor(3 * random()) AS bin
  FROM (SELECT id, normal() AS a, normal() AS b, normal() AS c FROM generate_series(1, 20000) AS id) AS drawn;

SELECT is(chosen('masses', features), k, what)
  FROM (VALUES ('{a}'::text[], 1, 'one Gaussian on a line'), ('{a,b,c}', 1, 'one round Gaussian'),
			   ('{a,near_a,c}', 1, 'one slanted Gaussian'), ('{u,v}', 1, 'one uniform square'),
			   ('{a,rating}', 1, 'a rating that tells nothing'),
			   ('{tag,lot,bin}', 1, 'unrelated categories'),
			   ('{kind}', 4, 'one category'), ('{square_x,twin_x,u}', 2, 'an idle column'),
			   ('{square_x,square_y}', 4, 'four uniform squares')) AS cases (features, k, what);

SELECT cmp_ok((lshsample.evaluate(lshsample.fit('masses', features, k), 'masses', 'truth')).ari,
			  '>', 0.99::float8, format('only categories separate %s, k = %L', features, k))
  FROM (VALUES ('{a,b,c,kind}'::text[]), ('{u,v,shift,site}'), ('{kind,shift,site}')) AS cases (features),
	   unnest('{4,NULL}'::int[]) AS k;

-- Three clusters that stand far apart are three, whatever their shape.
CREATE FUNCTION draw(shape text) RETURNS float8 LANGUAGE sql
RETURN CASE shape WHEN 'exponential' THEN -ln(1 - random())
				  WHEN 'log-normal' THEN exp(0.7 * normal())
				  WHEN 'uniform' THEN 3 * random()
				  WHEN 'heavy-tailed' THEN 0.3 * normal() / sqrt(-ln(1 - random()))
				  WHEN 'counted' THEN floor(-1.5 * ln(1 - random()))
				  WHEN 'half zeros' THEN greatest(0, -ln(2 - 2 * random())) END;
CREATE FUNCTION check_shape(shape text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
	DROP TABLE t;
	CREATE TABLE t AS
	SELECT id % 3 * 20 + draw(shape) AS a, (id + 1) % 3 * 20 + draw(shape) AS b,
		   id % 3 / 2 * 20 + draw(shape) AS c, 'tag ' || floor(3 * random()) AS tag
	  FROM generate_series(1, 4000) AS id;
	RETURN QUERY SELECT is(chosen('t', features), 3, format('%s clusters in %s', shape, features))
				   FROM (VALUES ('{a}'::text[]), ('{a,b,c}'), ('{a,b,c,tag}')) AS cases (features);
	RETURN NEXT is(k, 3, format('%s clusters among given ks', shape))
		   FROM lshsample.choose_k('t', '{a,b,c}', '{2,3,6,12}') WHERE chosen;
END $$;
SELECT check_shape(shape)
  FROM unnest('{exponential,log-normal,uniform,heavy-tailed,counted,half zeros}'::text[]) AS shape;

CREATE TABLE joined AS
SELECT draw('exponential') AS skewed, (ARRAY[0, 5, 50])[1 + id % 3] + normal() AS touching
  FROM generate_series(1, 3000) AS id;
SELECT is(chosen('joined', '{skewed}'), 1, 'one skewed column');
SELECT is(chosen('joined', '{touching}'), 3, 'two clusters that touch, far from a third');

CREATE TABLE bands AS
SELECT along + across AS x, along - across AS y
  FROM (SELECT 10 * normal() AS along, id % 2 * 12 + normal() AS across FROM generate_series(1, 4000) AS id) AS drawn;
SELECT is(chosen('bands', '{x,y}'), 2, 'two slanted bands side by side');

-- Neither an idle category nor the steps of whole numbers make clusters, or blur them.
CREATE TABLE idle AS
SELECT id % 3 AS truth, id % 3 * 20 + normal() AS x, 'tag ' || floor(2 * random()) AS tag,
	   id % 3 * 20 + round(normal()) AS whole
  FROM generate_series(1, 4000) AS id;
SELECT is((lshsample.evaluate(lshsample.fit('idle', features, k, algorithm), 'idle', 'truth')).ari,
		  1::float8, format('%s finds the three clusters of %s, k = %L', algorithm, features, k))
  FROM (VALUES ('{x,tag}'::text[]), ('{whole}')) AS cases (features),
	   unnest('{kmeans,hdma}'::text[]) AS algorithm, unnest('{3,NULL}'::int[]) AS k;

SELECT CASE WHEN fixtures.has_data()
	   THEN cmp_ok(abs(chosen(name, fixtures.load(name)) - k), '<=', slack, name)
	   ELSE skip('the public sets are absent') END
  FROM (VALUES ('s1', 15, 0), ('s2', 15, 0), ('unbalance', 8, 0), ('dim032', 16, 0),
			   ('s4', 15, 1), ('a1', 20, 1), ('a3', 50, 1)) AS sets (name, k, slack);

SELECT * FROM finish();
