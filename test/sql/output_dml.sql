-- Outputs that users have added to get their changes by ordinary DML.
CREATE SCHEMA added;
SET search_path = added;
\set SHOW_CONTEXT never

CREATE TABLE points AS SELECT id, id % 3 * 10 + id % 10 / 10::float8 AS x FROM generate_series(1, 300) AS id;
ALTER TABLE points ADD PRIMARY KEY (id);
\set named '{"features": ["x"]}'
SELECT lshsample.from_centers('{{0},{10},{20}}', :'named') AS three, lshsample.from_centers('{{0},{10}}', :'named') AS two \gset
CREATE FUNCTION run(model lshsample.model) RETURNS numeric LANGUAGE sql
RETURN (SELECT sum(size) FROM lshsample.label(model, 'points', 'out'));
SELECT run(:'three');

-- A trigger sees the rows that changed, and no others.
CREATE TABLE seen (operation text, id int);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN INSERT INTO seen VALUES (tg_op, coalesce(new.id, old.id)); RETURN NULL; END $$;
CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON out FOR EACH ROW EXECUTE FUNCTION note();
DELETE FROM points WHERE id = 1;
UPDATE points SET x = 0 WHERE id = 2;
INSERT INTO points VALUES (301, 20);
SELECT run(:'three');
SELECT * FROM seen ORDER BY id;

-- The key is checked on this path too.
CREATE VIEW repeated AS SELECT least(id, 300) AS id, x FROM points;
SELECT lshsample.label(:'three', 'repeated', 'out', '{id}');
DROP VIEW repeated;
DROP TRIGGER note ON out;

-- An added column keeps its values, and keeps the table from being dropped or retyped.
ALTER TABLE out ADD checked boolean NOT NULL DEFAULT false;
UPDATE out SET checked = true WHERE id = 5;
SELECT run(:'two');
SELECT id, cluster FROM out WHERE checked;
SELECT lshsample.label(:'two', 'points', 'out', options => '{"labels": "view"}');
ALTER TABLE points ALTER id TYPE bigint;
SELECT run(:'two');
ALTER TABLE out ALTER id TYPE bigint;
SELECT run(:'two');
ALTER TABLE out DROP checked;

-- Constraints are enforced.
\set VERBOSITY sqlstate
ALTER TABLE out ADD CONSTRAINT few CHECK (cluster <= 2);
SELECT run(:'three');
ALTER TABLE out DROP CONSTRAINT few, ALTER cluster SET NOT NULL;
INSERT INTO points VALUES (302, NULL);
SELECT run(:'two');
DELETE FROM points WHERE id = 302;
ALTER TABLE out ALTER cluster DROP NOT NULL;
\set VERBOSITY default

-- A foreign key from the labels to the centres holds as clusters come and go.
ALTER TABLE out ADD CONSTRAINT known FOREIGN KEY (cluster) REFERENCES out_centers;
SELECT run(:'three'), run(:'two'), run(:'three');
ALTER TABLE out DROP CONSTRAINT known;

-- Names for the clusters can live in the centres or refer to them, and the labels still do not bloat.
ALTER TABLE out_centers ADD name text;
UPDATE out_centers SET name = 'first' WHERE cluster = 1;
CREATE TABLE owners (cluster int REFERENCES out_centers ON DELETE CASCADE);
INSERT INTO owners VALUES (1), (3);
SELECT run(:'two');
SELECT cluster, name FROM out_centers ORDER BY 1;
TABLE owners;
SELECT max(ctid) < '(3,0)' AS compact FROM out;

-- Triggers on the runs fire, and large models in earlier runs stay whole.
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'k = %', new.k; RETURN NULL; END $$;
CREATE TRIGGER announce AFTER INSERT ON out_runs FOR EACH ROW EXECUTE FUNCTION announce();
SELECT run(lshsample.from_centers(array_agg(ARRAY[hashint4(i) / 1e7::float8]), :'named')) FROM generate_series(1, 2000) AS i;
SELECT run(:'two');
VACUUM out_runs;
SELECT count(*) FROM out_runs, lshsample.centers(model) WHERE k = 2000;

-- A deferred trigger still finds its row at commit.
CREATE CONSTRAINT TRIGGER later AFTER INSERT ON out_runs INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION announce();
SELECT run(:'three');
DROP FUNCTION announce CASCADE;

-- An open cursor keeps the rows that it started with.
BEGIN;
DECLARE old CURSOR FOR SELECT max(cluster) FROM out;
SELECT run(:'two');
FETCH old;
SELECT max(cluster) FROM out;
COMMIT;

-- A copy without a key is emptied and filled.
CREATE VIEW bare AS TABLE points;
SELECT sum(size) FROM lshsample.label(:'two', 'bare', 'copied', options => '{"labels": "table"}');
ALTER TABLE copied ADD CHECK (cluster > 0);
SELECT sum(size) FROM lshsample.label(:'three', 'bare', 'copied', options => '{"labels": "table"}');
SELECT count(*), max(cluster) FROM copied;

SET client_min_messages = warning;
DROP SCHEMA added CASCADE;
