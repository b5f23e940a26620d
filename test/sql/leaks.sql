-- Thousands of calls in one connection, failing ones too, leave its memory as it was.
SET client_min_messages = error;
CREATE TABLE few AS
SELECT i AS id, i % 2 * 10 + i % 3 AS v, 'kind ' || i % 2 AS kind FROM generate_series(1, 24) i;
CREATE VIEW fenced AS SELECT * FROM few OFFSET 0;

CREATE PROCEDURE work(rounds int) LANGUAGE plpgsql AS $$
DECLARE
	m lshsample.model;
BEGIN
	FOR round IN 1 .. rounds LOOP
		m := lshsample.fit('few', '{v,kind}', 2, seed => round, options => '{"refine_passes": 1}');
		PERFORM lshsample.fit('fenced', '{v}', algorithm => (ARRAY['hdma', 'affinity', 'canopy'])[1 + round % 3]);
		PERFORM lshsample.sample(NULL::few, '{v}', 5, 'stratified');
		PERFORM lshsample.evaluate(m, 'few', 'kind');
		PERFORM lshsample.describe(m);
		PERFORM lshsample.plot(m, 'few');
		PERFORM lshsample.kmeans(v, 2), lshsample.fit_sketch(lshsample.sketch(v), 2) FROM few;
		BEGIN
			PERFORM lshsample.fit('few', '{v}', options => '{"weight_column": "kind"}');
		EXCEPTION WHEN datatype_mismatch THEN
		END;
		BEGIN
			PERFORM lshsample.fit('few', '{v}', options => '{"feature_weights": {"w": 1}}');
		EXCEPTION WHEN undefined_column THEN
		END;
	END LOOP;
END $$;
CREATE VIEW memory AS SELECT sum(used_bytes) AS bytes FROM pg_backend_memory_contexts;

CALL work(10);
SELECT bytes AS before FROM memory \gset
CALL work(1000);
SELECT bytes - :before < 100000 AS flat FROM memory;

DROP VIEW fenced, memory;
DROP TABLE few;
DROP PROCEDURE work;
