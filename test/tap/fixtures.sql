-- The generator gives what other tests assume.
SELECT plan(7);

SELECT fixtures.generate('shuffled', 20000, dims => 4, k => 5, skew => 2, noise => 0.1);
SELECT fixtures.generate('wide', 20000, 4, 5, 2, 0.1, layout => 'columns');
SELECT fixtures.generate('ordered', 1000, 2, shares => '{3,1}', noise => 0.2, sorted => true);

SELECT ok(avg((truth = 0)::int) BETWEEN 0.09 AND 0.11, 'noise has its share') FROM shuffled;
SELECT ok(count(*) FILTER (WHERE truth = 1) / count(*) FILTER (WHERE truth = 2)::float8
		  BETWEEN 3.7 AND 4.3, 'shares follow the skew') FROM shuffled;
SELECT ok(stddev(x[3]) BETWEEN 0.019 AND 0.021, 'a cluster has its spread')
  FROM shuffled WHERE truth = 1;
SELECT is(fixtures.found('shuffled', array_agg(mean)), 3, 'only the given centres are found')
  FROM (SELECT ARRAY[avg(c1), avg(c2), avg(c3), avg(c4)] AS mean
		  FROM wide WHERE truth <= 3 GROUP BY truth) AS means;
SELECT ok(bool_and(x::float8[] = ARRAY[c1, c2, c3, c4]), 'both layouts hold the same numbers')
  FROM shuffled JOIN wide USING (id);
SELECT results_eq('SELECT truth, max(id)::int FROM ordered GROUP BY 1 ORDER BY 2',
				  'VALUES (1, 600), (2, 800), (0, 1000)', 'sorted rows come cluster by cluster');

SELECT CASE WHEN fixtures.has_data()
	   THEN is(cardinality(fixtures.load('adult')), 14, 'a public set loads')
	   ELSE skip('the public sets are absent') END;

SELECT * FROM finish();
