
CREATE FUNCTION lshsample.progress_reports(
    OUT pid int, OUT datid oid, OUT relid oid, OUT phase text, OUT done bigint, OUT total bigint,
    OUT started timestamptz)
RETURNS SETOF record
AS 'MODULE_PATHNAME', 'lsh_sql_progress' LANGUAGE c STABLE PARALLEL RESTRICTED ROWS 10;
COMMENT ON FUNCTION lshsample.progress_reports IS 'the rows behind the view lshsample.progress';

CREATE VIEW lshsample.progress WITH (security_invoker) AS
SELECT r.pid, d.datname, r.relid,
       CASE WHEN d.datname OPERATOR(pg_catalog.=) pg_catalog.current_database()
            THEN r.relid::pg_catalog.regclass END AS source,
       r.phase, r.done, r.total, r.started
  FROM lshsample.progress_reports() AS r
  LEFT JOIN pg_catalog.pg_database AS d ON d.oid OPERATOR(pg_catalog.=) r.datid;
COMMENT ON VIEW lshsample.progress IS 'the phase and progress of each running call';
GRANT SELECT ON lshsample.progress TO PUBLIC;
