/* Reporting to the view lshsample.progress. */
#ifndef LSH_PROGRESS_H
#define LSH_PROGRESS_H

typedef enum LshPhase
{
	LSH_PHASE_PILOT,
	LSH_PHASE_SCAN,
	LSH_PHASE_SOLVE,
	LSH_PHASE_REFINE,
	LSH_PHASE_LABEL,
	LSH_PHASE_INDEX
} LshPhase;

/* Enter a phase.  The report ends with lsh_progress_end, or with an error. */
extern void lsh_progress_phase(Oid source, LshPhase phase);

/* Units done and expected in this phase: blocks or rows.  "total" is 0 if unknown. */
extern void lsh_progress_update(int64 done, int64 total);

extern void lsh_progress_end(void);

#endif
