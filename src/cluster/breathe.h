/* Adding and removing centres during a descent.  Each needs its clustering to be consistent. */
#ifndef LSH_BREATHE_H
#define LSH_BREATHE_H

#include "cluster/lloyd.h"

/* Split the "splits" clusters with the most error, and add up to "draws" centres at remote rows. */
extern void lsh_breathe_in(LshDescent *descent, int splits, int draws, pg_prng_state *random);

/* Remove centres until k remain. */
extern void lsh_breathe_out(LshDescent *descent, int k);

/* Whether losing any centre would cost far more than one could gain in any cluster. */
extern bool lsh_is_plainly_best(LshDescent *descent);

#endif
