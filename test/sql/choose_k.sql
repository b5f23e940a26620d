\i test/fixtures.sql
SELECT fixtures.generate('five', 5000, dims => 4, k => 5, skew => 1, noise => 0.02);

-- The listed k come back once each, ascending, and the true one is chosen.
SELECT k, chosen, silhouette IS NULL AS no_silhouette
  FROM lshsample.choose_k('five', '{x}', '{8,1,5,3,5}');

-- It also has the best silhouette and Davies-Bouldin index.
CREATE TABLE tried AS SELECT * FROM lshsample.choose_k('five', '{x}');
SELECT (SELECT k FROM tried WHERE chosen) AS chosen,
	   (SELECT k FROM tried WHERE k > 1 ORDER BY silhouette DESC LIMIT 1) AS by_silhouette,
	   (SELECT k FROM tried WHERE k > 1 ORDER BY davies_bouldin LIMIT 1) AS by_davies_bouldin;

-- The chosen row describes the model that fit makes.
SELECT cost = (lshsample.fit('five', '{x}')::jsonb ->> 'cost')::float8 AS same_cost
  FROM tried WHERE chosen;

-- The measures are the true ones.
CREATE TABLE tiny AS SELECT unnest('{0,1,10,11}'::float8[]) AS x;
SELECT k, round(cost::numeric, 4) AS cost, round(silhouette::numeric, 4) AS silhouette,
	   round(davies_bouldin::numeric, 4) AS davies_bouldin, chosen
  FROM lshsample.choose_k('tiny', '{x}', '{1,2}', '{"scale": "none"}');

-- A k above the number of distinct rows is tried as that number.
SELECT k FROM lshsample.choose_k('tiny', '{x}', '{2,50,100}');

-- max_k bounds the search.
SELECT max(k), count(*) FILTER (WHERE chosen) AS chosen
  FROM lshsample.choose_k('five', '{x}', options => '{"max_k": 3}');
SELECT count(*) FROM lshsample.centers(lshsample.fit('five', '{x}', options => '{"max_k": 3}'));

-- Twelve rows close together, far from 10,000 others, are a cluster.
SELECT fixtures.generate('small', 10012, dims => 2, shares => '{10000,12}', sorted => true);
SELECT k FROM lshsample.choose_k('small', '{x}') WHERE chosen;

-- Bad lists are refused.
SELECT * FROM lshsample.choose_k('five', '{x}', '{}');
SELECT * FROM lshsample.choose_k('five', '{x}', '{2,NULL}');
SELECT * FROM lshsample.choose_k('five', '{x}', '{0}');
SELECT * FROM lshsample.choose_k('five', '{x}', '{2}', '{"max_k": 3}');
SELECT * FROM lshsample.choose_k(NULL);

DROP TABLE five, tried, tiny, small;
