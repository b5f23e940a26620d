-- plot.
\pset format unaligned
\pset tuples_only on
CREATE TABLE mine AS
SELECT (ARRAY[0.2, 0.9, 0.5])[g] + (i * 37 % 101 + i * 11 % 31) / 800.0 AS methane,
       (ARRAY[6, 2, 4])[g] + (i * i % 53 + i % 17) / 70.0 AS airflow,
       (ARRAY[15, 16, 30])[g] + i % 13 / 10.0 AS temp, (ARRAY['day', 'night', NULL])[g] AS shift,
       timestamp '2026-03-01' + (g * 500 + i % 100 * 3) * interval '1 minute' AS taken
  FROM generate_series(1, 600) AS i, width_bucket(i, '{0,301,501}'::int[]) AS g;
CREATE TABLE models AS
SELECT features, lshsample.fit('mine', features::text[], 3) AS model
  FROM unnest(ARRAY['{methane,airflow}', '{methane,airflow,temp}', '{methane}', '{shift,taken}'])
       AS features;
INSERT INTO mine VALUES (0.9, 6.5, 30, 'day', '2026-03-01 09:00'),
                        (1e6, 4, 15, 'day', '2026-03-01 09:00');

-- Two features are the axes.  Noise is dotted, and a gross outlier stays at the edge.
SELECT lshsample.plot(model, 'mine') FROM models WHERE features = '{methane,airflow}';

-- More are projected on their first two principal components.
SELECT lshsample.plot(model, 'mine') FROM models WHERE features = '{methane,airflow,temp}';

-- Rows are spread at random within a band, so of the next two only the frame and centres are shown.
CREATE FUNCTION outline(plot text) RETURNS text LANGUAGE sql
RETURN regexp_replace(regexp_replace(plot, '^ *\|.*\n|(?<=\+.*\]).+', '', 'gn'),
                      '(?<=\+.*)(?<!\[)[123.]', ' ', 'gn');

-- One feature is drawn against the cluster.
SELECT outline(lshsample.plot(model, 'mine')) FROM models WHERE features = '{methane}';

-- Times and categories label their axes.
SELECT outline(lshsample.plot(model, 'mine')) FROM models WHERE features = '{shift,taken}';

-- The picture has a dot for each row that is not noise, and a mark for each of the others.
CREATE FUNCTION marks(svg text, class text) RETURNS bigint LANGUAGE sql AS $$
    SELECT sum(regexp_count(part[1], '<(circle|path)'))
      FROM regexp_matches(svg, format('<g class="%s"[^>]*?>(.*?)</g>', class), 'g') AS part
$$;
SELECT marks(svg, 'cluster'), marks(svg, 'noise'), marks(svg, 'centers'),
       svg LIKE '<svg %>methane</text>%>airflow</text>%</svg>'
  FROM models, lshsample.plot(model, 'mine', 'svg') AS svg WHERE features = '{methane,airflow}';

-- Users' text stays text.
CREATE VIEW "<b>&" AS
SELECT methane AS "<script>""x""", coalesce(shift, E'</text>\x01\n<i>') AS "a&b" FROM mine;
SELECT svg !~ '<(b|i|script)>|\x01|&(?!lt;|gt;|amp;|quot;|#39;)', svg ~ '&lt;script&gt;&quot;x&quot;',
       svg ~ '&lt;/text&gt;  &lt;i&gt;'
  FROM lshsample.plot(lshsample.fit('"<b>&"', ARRAY['<script>"x"', 'a&b'], 3), '"<b>&"', 'SVG') AS svg;

-- A cluster of 0.02% of a large table is drawn, and the same with any workers.
CREATE TABLE rare AS
SELECT i % 97 / 97.0 + 10 * (i <= 20)::int AS a, i % 89 / 89.0 AS b
  FROM generate_series(1, 100000) AS i;
CREATE TABLE rare_model AS SELECT lshsample.fit('rare', '{a,b}', 2) AS model;
SET max_parallel_workers_per_gather = 0;
CREATE TABLE drawn AS SELECT lshsample.plot(model, 'rare', 'svg') AS svg FROM rare_model;
SELECT marks(svg, 'cluster') + coalesce(marks(svg, 'noise'), 0),
       regexp_count((regexp_split_to_array(svg, '<g class='))[4], '<circle') >= 10
  FROM drawn;
SET max_parallel_workers_per_gather = 4;
SET parallel_setup_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT svg = lshsample.plot(model, 'rare', 'svg') FROM rare_model, drawn;
RESET ALL;

-- No rows, equal rows and extreme numbers still give a picture with finite places.
CREATE TABLE odd (x float8[]);
CREATE VIEW finite AS
SELECT bool_and(svg ~ '</svg>$' AND svg !~* '="[^"]*(nan|inf)') AND bool_and(text ~ '\[1\]')
  FROM unnest(ARRAY[lshsample.from_centers('{{1,1,1}}', '{"features": ["x"]}'),
                    lshsample.from_centers('{{1e300,0,0},{-1e300,0,1}}', '{"features": ["x"]}')]) AS m,
       lshsample.plot(m, 'odd', 'svg') AS svg, lshsample.plot(m, 'odd') AS text;
TABLE finite;
INSERT INTO odd SELECT '{1,1,1}' FROM generate_series(1, 10);
TABLE finite;
INSERT INTO odd VALUES ('{1.7e308,-1.7e308,1e-320}'), ('{-1.7e308,1.7e308,0}');
TABLE finite;

SELECT lshsample.plot(model, 'mine', 'png') FROM models;

DROP VIEW "<b>&", finite;
DROP FUNCTION marks, outline;
DROP TABLE mine, models, rare, rare_model, drawn, odd;
