#!/usr/bin/env bash
# cluster as a pg_cron job, over a connection and in a background worker.
. test/scenario.sh
require_extension pg_cron

for workers in off on; do
	start_server $workers "shared_preload_libraries = 'pg_cron'" "cron.host = '$(host $workers)'" \
		"cron.use_background_workers = $workers"
	install_fixtures $workers

	# Older versions cannot schedule by the second, but all run this job when the server starts.
	sql $workers >/dev/null <<'SQL'
CREATE EXTENSION pg_cron;
SELECT fixtures.generate('points', 30000, dims => 4, k => 5);
SELECT cron.schedule('regimes', '@reboot',
	$$SELECT count(*) FROM lshsample.cluster('points', '{x}', k => 5, output => 'regimes')$$);
SQL
	for run in 1 2; do
		stop_server $workers
		resume_server $workers
		wait_until $workers "SELECT count(*) >= $run FROM cron.job_run_details WHERE end_time IS NOT NULL"
	done
	is "$(sql $workers 'SELECT DISTINCT status FROM cron.job_run_details')" succeeded \
		"the job succeeds with background workers $workers"
	is "$(sql $workers 'SELECT count(cluster), (SELECT max(run) >= 2 FROM regimes_runs) FROM regimes')" \
		'30000|t' 'it labels every row, and runs again'
	stop_server $workers
done
