-- pgvector's sparsevec.
CREATE EXTENSION vector;
CREATE TABLE docs AS
SELECT id, id % 3 AS topic, jsonb_object_agg(word, count) AS object,
       ('{' || string_agg(word || ':' || count, ',') || '}/300')::sparsevec AS short,
       ('{' || string_agg(word || ':' || count, ',') || '}/1000000000')::sparsevec AS long
  FROM (SELECT id, CASE WHEN n <= 4 THEN id % 3 + 1 ELSE 10 + id % 3 * 60 + abs(hashint4(id * 100 + n) % 120) END AS word, count(*)
          FROM generate_series(1, 900) AS id, generate_series(1, 30) AS n GROUP BY 1, 2) AS counts
 GROUP BY id ORDER BY id;
ALTER TABLE docs ADD PRIMARY KEY (id);
CREATE FUNCTION model_of(point text, options jsonb DEFAULT '{}') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	model text;
BEGIN
	EXECUTE format('CREATE TABLE points AS SELECT id, %s AS x FROM docs', point);
	model := lshsample.fit('points', '{x}', 3, sample_size => 300, key => '{id}', options => options);
	DROP TABLE points;
	RETURN model;
END $$;

-- A short one is the equal dense vector, and a long one the equal object.
SELECT model_of('short') = model_of('short::vector') AS euclidean,
       model_of('short', '{"metric": "cosine"}') = model_of('short::vector', '{"metric": "cosine"}') AS cosine,
       model_of('long') = model_of('object') AS long,
       model_of('short', '{"reduced_dims": 299}') = model_of('object', '{"reduced_dims": 299}') AS reduced;

SELECT lshsample.fit('docs', '{long}', 3, options => '{"metric": "cosine"}') AS model \gset
SELECT lshsample.ari(lshsample.predict(:'model', long), topic),
       bool_and(lshsample.assign(:'model', short::vector) = lshsample.assign(:'model', long)) AS dense_point
  FROM docs;
SELECT split_part(summary, ',', 1) AS summary, center FROM lshsample.centers(:'model') ORDER BY 1;
SELECT lshsample.ari(lshsample.predict((SELECT lshsample.kmeans(long, 3) FROM docs), long), topic) FROM docs;
SELECT lshsample.fit('docs', k => 3)::jsonb -> 'kinds' AS kinds;

-- Keys are those of the dense vector, also in a row, and whether or not coefficients are kept.
SELECT bool_and(lshsample.buckets(long, 4) = lshsample.buckets(short::vector, 4)) AS buckets,
       bool_and(lshsample.bucket(ROW(id, short, topic), 4) = lshsample.bucket(ROW(id, short::vector, topic), 4)) AS in_a_row,
       bool_and(lshsample.cosine_buckets(short, 9, 5) = lshsample.cosine_buckets(short::vector, 9, 5)) AS cosine
  FROM docs;
SET maintenance_work_mem = '1MB';
SELECT lshsample.buckets(x, 1, seed => 7) = lshsample.buckets(x::vector, 1, seed => 7) AS drawn,
       lshsample.bucket('{}/5'::sparsevec, 1) = lshsample.bucket('{0}', 1) AS origin,
       lshsample.cosine_buckets('{}/5'::sparsevec, 4, 2) IS NULL AS no_direction,
       lshsample.buckets('{999999999:1}/1000000000'::sparsevec, 1) = lshsample.buckets('{"999999999": 1}'::jsonb, 1) AS far
  FROM CAST('{2:1.5,15999:-2}/16000' AS sparsevec) AS x;
RESET maintenance_work_mem;

-- A dense model takes only its own length.
SELECT lshsample.predict(model_of('short')::lshsample.model, '{1:1}/301'::sparsevec);

DROP TABLE docs;
DROP FUNCTION model_of;
DROP EXTENSION vector;
