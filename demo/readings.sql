-- Generated readings from a coal mine's sensors: :rows of them, one a second.
--
-- Three regimes are common and three are rare.  One reading in fifty is faulty, and can lie anywhere
-- in the sensors' range.  Methane is in percent, airflow in m/s, and temperature in degrees Celsius.

CREATE TEMPORARY TABLE regime (name, draws, methane, airflow, temp) AS VALUES
	('idle',          '[0, 0.55)'::numrange, 0.25::float8, 2.0::float8, 18::float8),
	('cutting',       '[0.55, 0.85)',        0.85,         3.6,         24),
	('flushing',      '[0.85, 0.972)',       0.30,         5.6,         15),
	('fan stopped',   '[0.972, 0.977)',      1.60,         0.5,         27),
	('gas outburst',  '[0.977, 0.979)',      3.20,         3.0,         21),
	('self-heating',  '[0.979, 0.98)',       0.70,         1.6,         38);

CREATE FUNCTION pg_temp.reading(mean float8, spread float8, low float8, high float8) RETURNS float8
LANGUAGE sql RETURN coalesce(mean + spread * sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()),
							 low + (high - low) * random());

DO 'BEGIN PERFORM setseed(0.5); END';
CREATE TABLE readings AS
SELECT id, (ARRAY['north', 'south', 'east'])[1 + id % 3] AS site,
	   timestamptz '2026-01-01 00:00+00' + id * interval '1 second' AS taken,
	   round(100 * pg_temp.reading(methanes[regime], 0.05, 0, 5)) / 100 AS methane,
	   round(100 * pg_temp.reading(airflows[regime], 0.14, 0, 8)) / 100 AS airflow,
	   round(100 * pg_temp.reading(temps[regime], 0.6, 5, 50)) / 100 AS temp
  FROM (SELECT array_agg(lower(draws)::float8) || max(upper(draws))::float8 AS starts,
			   array_agg(methane) AS methanes, array_agg(airflow) AS airflows,
			   array_agg(temp) AS temps
		  FROM regime) AS regimes,
	   LATERAL (SELECT id, width_bucket(random(), starts) AS regime
				  FROM generate_series(1, :rows::bigint) AS id OFFSET 0) AS drawn;

ALTER TABLE readings ADD PRIMARY KEY (id);
VACUUM ANALYZE readings;
DROP TABLE regime;
