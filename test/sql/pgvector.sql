-- pgvector's vector and halfvec are points like any other.
\i test/fixtures.sql
CREATE EXTENSION vector;
SELECT fixtures.generate('drawn', 30000, dims => 19, k => 5, skew => 1, noise => 0.02);
CREATE TABLE embeddings AS
SELECT id, x, x::vector(19) AS full_width, x::halfvec(19) AS half, x::halfvec::real[] AS rounded
  FROM drawn;
ALTER TABLE embeddings ADD PRIMARY KEY (id);

CREATE FUNCTION centres(feature text, options jsonb DEFAULT '{}') RETURNS text LANGUAGE sql
RETURN (SELECT array_agg((cluster, size, radius, center) ORDER BY cluster)::text
          FROM lshsample.centers(lshsample.fit('embeddings', ARRAY[feature], 5, sample_size => 4000,
                                               options => options)));

-- Each gives the model that the same numbers give as real[].
SELECT centres('full_width') = centres('x') AS vector, centres('half') = centres('rounded') AS halfvec;
SELECT centres('full_width', '{"metric": "cosine"}') = centres('x', '{"metric": "cosine"}') AS cosine;
SELECT fixtures.found('drawn', lshsample.fit('embeddings', '{half}', 5));
SELECT fixtures.found('drawn', lshsample.kmeans(full_width, 5)) FROM embeddings;

-- And the same labels and bucket keys.
SELECT lshsample.fit('embeddings', '{full_width}', 5) AS model \gset
SELECT bool_and(lshsample.assign(:'model', full_width) = lshsample.assign(:'model', x)) AS vector,
       bool_and(lshsample.assign(:'model', half) = lshsample.assign(:'model', rounded)) AS halfvec,
       bool_and(lshsample.predict(:'model', e) = lshsample.predict(:'model', x)) AS in_a_row
  FROM embeddings AS e;
SELECT bool_and(lshsample.buckets(full_width, 0.5) = lshsample.buckets(x, 0.5)) AS vector,
       bool_and(lshsample.cosine_buckets(half, 8, 4) = lshsample.cosine_buckets(rounded, 8, 4)) AS halfvec
  FROM embeddings WHERE id <= 2000;

-- Cosine distance is pgvector's, which rounds to single precision.
SELECT lshsample.fit('embeddings', '{full_width}', 5, options => '{"metric": "cosine"}') AS model \gset
SELECT max(abs(a.distance - (full_width <=> c.center::vector))) < 1e-5 AS same_distance
  FROM embeddings, lshsample.assign(:'model', full_width) AS a
  JOIN lshsample.centers(:'model') AS c USING (cluster);

-- Half precision is read exactly at its edges: the largest, the least normal and subnormal numbers.
CREATE TABLE edges AS
SELECT '[65504, -65504, 6.1035e-05, 5.96e-08, -3e-07, 0, -0, 1.001, 0.333]'::halfvec AS half;
SELECT center = (SELECT half::real[]::float8[] FROM edges) AS exact
  FROM lshsample.centers(lshsample.fit('edges', '{half}', 1));

-- Long vectors are stored out of line, and a domain over vector is one too.
CREATE DOMAIN embedding AS vector(1536);
CREATE TABLE long AS
SELECT id, ARRAY(SELECT id % 3 * (j % 7) + sin(id * j) / 10 FROM generate_series(1, 1536) AS j)
           ::vector::embedding AS v
  FROM generate_series(1, 90) AS id;
SELECT size FROM lshsample.centers(lshsample.fit('long', '{v}', 3));

-- A vector beside other columns gives one number per element.
SELECT cardinality(center) FROM lshsample.centers(lshsample.fit('embeddings', '{half,id,full_width}', 1));

-- A NULL vector is skipped, and unequal lengths are an error that names both.
CREATE TABLE ragged (v vector);
INSERT INTO ragged VALUES ('[1,2]'), (NULL), ('[3,4]');
SET client_min_messages = error;
SELECT lshsample.fit('ragged', '{v}', 1)::jsonb -> 'skipped' AS skipped;
INSERT INTO ragged VALUES ('[1,2,3]');
\set VERBOSITY terse
SELECT lshsample.fit('ragged', '{v}', 1);

-- pgvector can live in a schema that is not on the path.
CREATE SCHEMA elsewhere;
ALTER EXTENSION vector SET SCHEMA elsewhere;
SELECT centres('full_width') = centres('x') AS same;

-- Another type of that name is not mistaken for it.
CREATE TYPE vector AS RANGE (SUBTYPE = float8);
\set VERBOSITY sqlstate
SELECT lshsample.bucket('[1,2]'::public.vector, 1);

DROP FUNCTION centres;
DROP TABLE drawn, embeddings, edges, long, ragged;
DROP TYPE embedding, public.vector;
DROP EXTENSION vector;
DROP SCHEMA elsewhere;
