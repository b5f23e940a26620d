-- A key that is not unique is an error, however rare its repeats and whatever an index seems to say.
CREATE TABLE many AS
SELECT id::bigint, 'row ' || id AS name, id::numeric AS amount, id::money AS price, id % 10 AS x
  FROM generate_series(1, 70000) AS id;
CREATE FUNCTION fitted(source regclass, VARIADIC key text[]) RETURNS jsonb
RETURN lshsample.fit(source, '{x}', 2, sample_size => 100, key => key)::jsonb -> 'rows';
SELECT fitted('many', 'id'), fitted('many', 'name'), fitted('many', 'x', 'amount'), fitted('many', 'price');

\set SHOW_CONTEXT never
INSERT INTO many VALUES (777, 'row 778', 779.00, 780, 9);
SELECT fitted('many', 'id');
SELECT fitted('many', 'name');
SELECT fitted('many', 'x', 'amount');
SELECT fitted('many', 'price');
SELECT fitted('many', 'id', 'name');
\set VERBOSITY terse
SELECT count(*) FROM lshsample.sample(NULL::many, '{x}', 10, key => '{id}');
SELECT count(*) FROM lshsample.cluster('many', '{x}', 2, key => '{id}', options => '{"labels": "none"}');
CREATE VIEW few AS SELECT * FROM many WHERE id <= 5000 OFFSET 0;
SELECT fitted('few', 'id');

-- An index under simple views spares the check, which takes a temporary file for this many rows.
CREATE UNIQUE INDEX ON many (id, name);
ALTER TABLE many ALTER id SET NOT NULL, ALTER name SET NOT NULL;
CREATE VIEW renamed AS SELECT x, name AS b, id AS a, id / 2 AS half FROM many WHERE x >= 0;
CREATE VIEW nested AS SELECT b AS id, a AS name, half, x FROM renamed;
SET temp_file_limit = 0;
SELECT fitted('nested', 'name', 'id');
RESET temp_file_limit;
SELECT fitted('nested', 'name');
CREATE VIEW twice AS SELECT many.* FROM many, generate_series(1, 2) AS copy WHERE copy = 1 OR id = 5;
SELECT fitted('twice', 'id', 'name');

-- Views that read each other.
CREATE OR REPLACE VIEW renamed AS SELECT x, id AS b, name AS a, half FROM nested;
SELECT fitted('nested', 'name');

-- A deferred constraint may be broken, and so may one that compares in another way than its column.
CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, x int);
INSERT INTO deferred SELECT id, id % 10 FROM generate_series(1, 3000) AS id;
SELECT count(*) FROM lshsample.cluster('deferred', '{x}', 2);
ALTER TABLE deferred_clusters ADD note text;
BEGIN;
INSERT INTO deferred VALUES (7, 0);
SAVEPOINT broken;
SELECT fitted('deferred', VARIADIC NULL);
ROLLBACK TO broken;
SELECT count(*) FROM lshsample.cluster('deferred');
ROLLBACK;

CREATE TYPE amount AS (value numeric);
CREATE TABLE images (id amount NOT NULL, x int);
CREATE UNIQUE INDEX ON images (id record_image_ops);
INSERT INTO images VALUES (ROW(1.0), 1), (ROW(1.00), 2), (ROW(2), 3);
SELECT fitted('images', 'id');

-- A key's rows are sampled alike whatever the session prints them as.
CREATE TYPE stamp AS (id int, at timestamptz);
CREATE TABLE stamped AS SELECT ROW(id, '2020-01-01 UTC')::stamp AS id, id AS x FROM generate_series(1, 500) AS id;
CREATE VIEW drawn AS SELECT sum((item).x) FROM lshsample.sample(NULL::stamped, '{x}', 50, 'uniform', key => '{id}');
SELECT sum AS here FROM drawn \gset
SET timezone = 'Asia/Tokyo';
SELECT sum = :here AS same FROM drawn;

SET client_min_messages = warning;
SELECT lshsample.drop_output('deferred_clusters');
DROP TABLE many, deferred, images, stamped CASCADE;
DROP VIEW nested, renamed;
DROP TYPE amount, stamp;
DROP FUNCTION fitted;
