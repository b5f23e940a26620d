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

SELECT CASE WHEN fixtures.has_data()
	   THEN cmp_ok(abs(chosen(name, fixtures.load(name)) - k), '<=', slack, name)
	   ELSE skip('the public sets are absent') END
  FROM (VALUES ('s1', 15, 0), ('s2', 15, 0), ('unbalance', 8, 0), ('dim032', 16, 0),
			   ('s4', 15, 1), ('a1', 20, 1), ('a3', 50, 1)) AS sets (name, k, slack);

SELECT * FROM finish();
