-- Files as people save them give the same clusters, or an error that names the column and the cause.
CREATE FUNCTION centers_of(source regclass) RETURNS SETOF float8[] LANGUAGE sql
AS $$SELECT center FROM lshsample.centers(lshsample.fit(source, '{methane,airflow}', 2)) ORDER BY 1$$;
\set SHOW_CONTEXT never

-- Mixed-case headers, padded and quoted cells, an empty cell and an empty line of cells.
CREATE TABLE typed ("Methane" numeric, "AIRFLOW" real, "Site " text);
\copy typed FROM stdin (FORMAT csv, HEADER)
Methane,AIRFLOW,"Site "
 0.25 ,2,north
"0.75", 3 ,north
10.25,+20,south
1.075e1,21.0,south
,7,south
,,
\.
SELECT * FROM centers_of('typed');

-- The same numbers in text columns are not taken for categories.
CREATE TABLE texts AS SELECT "Methane"::text, ' ' || "AIRFLOW" || ' ' AS "AIRFLOW" FROM typed;
SELECT * FROM centers_of('texts');
SELECT lshsample.fit('texts');

-- Nor are decimal commas, thousands separators, units of percent, or marks for missing values.
CREATE TABLE commas (methane text, airflow varchar(20));
\copy commas FROM stdin (FORMAT csv, HEADER, DELIMITER ';')
methane;airflow
0,25;2 %
0,75;3 %
10,25;20 %
10,75;21 %
n/a;
"";7 %
\.
SELECT * FROM centers_of('commas');
UPDATE commas SET methane = '1.000,5';
SELECT lshsample.fit('commas', '{methane}', 2);
SELECT lshsample.fit('commas', '{airflow}', 2);

-- A view that casts them, as the hint says, gives the clusters of the typed table.
TRUNCATE commas;
INSERT INTO commas SELECT replace("Methane", '.', ','), "AIRFLOW" FROM texts;
CREATE VIEW numbers AS
SELECT replace(methane, ',', '.')::float8 AS methane, airflow::float8 AS airflow FROM commas;
SELECT * FROM centers_of('numbers');

-- A blank in a header is shown, so that the name can be corrected.
ALTER TABLE typed RENAME "AIRFLOW" TO "airflow ";
SELECT * FROM centers_of('typed');

DROP VIEW numbers;
DROP TABLE typed, texts, commas;
DROP FUNCTION centers_of;
