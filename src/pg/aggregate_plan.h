/* Keeping a plan from running kmeans or sketch once in each parallel process. */
#ifndef LSH_AGGREGATE_PLAN_H
#define LSH_AGGREGATE_PLAN_H

/* Call once, as the library is loaded. */
extern void lsh_watch_aggregate_plans(void);

#endif
