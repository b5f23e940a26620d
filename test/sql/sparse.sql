-- Sparse rows as jsonb objects and tsvector.
-- Four topics: a document has 10 to 20 of its topic's 40 words, its name twice, and 10 stray words.
CREATE TABLE counts AS
SELECT id, word, count(*)::int AS count
  FROM generate_series(1, 1200) AS id,
       LATERAL (SELECT 't' || id % 4 || 'w' || abs(hashint4(id * 100 + n) % 40)
                  FROM generate_series(1, 10 + id % 11) AS n
                UNION ALL SELECT 'stray' || abs(hashint4(-id * 100 - n) % 50000) FROM generate_series(1, 10) AS n
                UNION ALL SELECT (ARRAY['sport', 'food', 'music', 'größe'])[id % 4 + 1] FROM generate_series(1, 2)
                UNION ALL SELECT 'the' FROM generate_series(1, 3)) AS words(word)
 GROUP BY id, word;
CREATE TABLE docs AS
SELECT id, id % 4 AS topic, (id % 4)::float8 AS stars, jsonb_object_agg(word, count) AS words
  FROM counts GROUP BY id ORDER BY id;
ALTER TABLE docs ADD PRIMARY KEY (id);
\set cosine '''{"metric": "cosine"}'''
CREATE FUNCTION leading_terms(model lshsample.model) RETURNS text[] LANGUAGE sql
RETURN (SELECT array_agg(term ORDER BY term COLLATE "C")
          FROM lshsample.centers(model), split_part(split_part(summary, ': ', 2), ',', 1) AS term);

-- Both metrics find the topics, and a word that all topics share is not a top term.
SELECT lshsample.fit('docs', '{words}', 4, options => :cosine) AS model \gset
SELECT lshsample.ari(lshsample.predict(:'model', words), topic), leading_terms(:'model') FROM docs;
SELECT ari, rows FROM lshsample.evaluate(lshsample.fit('docs', '{words}', 4), 'docs', 'topic');
SELECT count(*) AS chosen_k FROM lshsample.centers(lshsample.fit('docs', '{words}', options => :cosine));

-- describe gives the true means of the terms, and centers no reduced dimension.
SELECT feature, round(value::numeric, 4) AS value, round(overall::numeric, 4) AS overall,
       round(z::numeric, 3) AS z, category, round(category_share::numeric, 3) AS share
  FROM lshsample.describe(lshsample.fit('docs', '{words}', 4, options => '{"contamination": 0}'))
 WHERE category IN ('sport', 'food') ORDER BY 1;
SELECT count(*) AS listed FROM lshsample.describe(:'model') GROUP BY cluster ORDER BY 1 LIMIT 1;
SELECT bool_and(center IS NULL) AS no_center FROM lshsample.centers(:'model');
SELECT center, summary ~ '^(low stars; |high stars; )?words: ' AS summed_up
  FROM lshsample.centers(lshsample.fit('docs', '{words,stars}', 4)) ORDER BY 1;

-- Distances estimate those of the true rows.
WITH unit AS (SELECT id, word, count / sqrt(sum(count * count) OVER (PARTITION BY id)) AS value FROM counts),
     sums AS (SELECT id % 4 AS topic, sum(value) AS value FROM unit GROUP BY 1, word),
     exact AS (SELECT 300 - sqrt(sum(value * value)) AS distances FROM sums GROUP BY topic)
SELECT abs((SELECT sum((lshsample.assign(:'model', words)).distance) FROM docs) / sum(distances) - 1) < 0.05 AS close
  FROM exact;

-- Long rows have their terms sampled, which keeps the means.
CREATE VIEW long_docs AS
SELECT id, (SELECT jsonb_object_agg('w' || id % 7 * 1000 + n, 1) FROM generate_series(1, 200) AS n) || '{"key": 2}' AS words
  FROM generate_series(1, 700) AS id;
SELECT abs(value - 2) < 0.25 AS mean, category FROM lshsample.describe(lshsample.fit('long_docs', '{words}', 1)) LIMIT 1;

-- Every sampler carries the terms, from a table and from a view.
CREATE VIEW docs_view AS SELECT * FROM docs;
SELECT source, sampler, leading_terms(lshsample.fit(source, '{words}', 4, sampler => sampler, sample_size => 200, options => :cosine))
  FROM unnest('{docs,docs_view}'::regclass[]) AS source, unnest('{density,stratified,uniform}'::text[]) AS sampler;
SELECT count(*) FROM lshsample.sample(NULL::docs, '{words}', 50);

-- Workers change nothing.
SELECT lshsample.fit('docs', '{words}', 4, sampler => 'uniform', sample_size => 200) AS serial \gset
SET min_parallel_table_scan_size = 0; SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
SELECT lshsample.fit('docs', '{words}', 4, sampler => 'uniform', sample_size => 200)::text = :'serial' AS same;
SELECT leading_terms(lshsample.kmeans(words, 4, :cosine)) FROM docs;
RESET ALL;

-- Sketches keep terms through storage and merging, with and without a template.
SELECT leading_terms(lshsample.fit_sketch(lshsample.merge(plain::text::lshsample.sketch), 4)) AS plain,
       leading_terms(lshsample.fit_sketch(lshsample.merge(hashed), 4)) AS hashed
  FROM (SELECT lshsample.sketch(words, '{"sample_size": 150}') AS plain,
               lshsample.sketch(words, '{"sample_size": 150}', :'model') AS hashed FROM docs GROUP BY id % 3) AS parts;

-- A model without names finds the one sparse column.
SELECT ari FROM lshsample.evaluate((SELECT lshsample.kmeans(words, 4) FROM docs), 'docs', 'topic');
SELECT :'model'::lshsample.model::bytea::lshsample.model::text = :'model' AS round_trip;
SELECT count(*), sum(size) FROM lshsample.cluster('docs', '{words}', 4, options => '{"contamination": 0}', output => 'topics');
SELECT lshsample.ari(cluster, topic) FROM topics JOIN docs USING (id);
SELECT lshsample.plot(:'model', 'docs') ~ 'PC1 \(\d+% of variance\)(?!:)' AS unnamed_axes;
SELECT lshsample.fit('docs', '{words}', 4, options => '{"reduced_dims": 100}')::jsonb -> 'lengths' AS lengths;

-- The same terms in any form are the same point.
SELECT lshsample.assign(:'model', '{"sport": 2, "the": 1, "zero": 0}') = lshsample.assign(:'model', 'sport:1,3 the'::tsvector) AS tsvector,
       lshsample.assign(:'model', '{"1": 2, "3": -0.5}'::jsonb) = lshsample.assign(:'model', ARRAY[2, 0, -0.5]) AS array,
       lshsample.assign(:'model', '{"01": 2}'::jsonb) <> lshsample.assign(:'model', ARRAY[2]) AS not_a_number;
SELECT lshsample.buckets('{"1": 2, "3": -0.5, "10": 1}'::jsonb, 1) = lshsample.buckets('{2,0,-0.5,0,0,0,0,0,0,1}', 1) AS keys,
       lshsample.bucket('{}'::jsonb, 1) = lshsample.bucket(0, 1) AS origin,
       lshsample.cosine_buckets('{"a": 2, "bb": 4}'::jsonb, 8, 4) = lshsample.cosine_buckets('a bb:1,2'::tsvector, 8, 4) AS words;

-- Stored models depend on where terms land; docs/formats.md derives it.
SELECT lshsample.kmeans('{"7": 2, "word": 20}'::jsonb, 1, '{"reduced_dims": 18}')::jsonb #> '{clusters,0,center}' AS reduced;

-- Unusable points.
SELECT x, lshsample.predict(:'model', x) IS NULL AS unusable
  FROM unnest('{"{}", "null", "{\"a\": null}", "{\"a\": 0}", "{\"unseen\": 1}"}'::jsonb[]) AS x;
SELECT lshsample.kmeans(x, 2)::jsonb @> '{"rows": 42, "skipped": 2}' AS counted
  FROM (SELECT words FROM docs WHERE id <= 40
        UNION ALL VALUES (NULL), ('{"a": null}'::jsonb), ('{}'), ('{"a": 1e300, "b": 1e-300}')) AS t(x);

-- A jsonb column is a feature only when it is named.
SELECT lshsample.fit('docs', k => 2)::jsonb -> 'features' AS features;

-- Errors.
SELECT lshsample.predict(:'model', '{"a": "1"}'::jsonb);
SELECT lshsample.predict(:'model', '[1, 2]'::jsonb);
SELECT lshsample.predict(:'model', 5);
SELECT lshsample.predict(lshsample.from_centers('{{1,2}}'), '{"1": 1}'::jsonb);
SELECT lshsample.ssec(:'model', '{{1,2}}');
SELECT lshsample.fit('docs', '{words}', options => '{"init": [[1, 2]]}');
SELECT lshsample.fit('docs', '{words}', options => '{"reduced_dims": 3}');

SELECT lshsample.drop_output('topics');
DROP VIEW docs_view, long_docs;
DROP TABLE docs, counts;
DROP FUNCTION leading_terms;
