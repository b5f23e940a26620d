/* Searching a model's sites.  Points and distances are as in cluster/score_finder.h. */
#ifndef LSH_SCORE_SITES_H
#define LSH_SCORE_SITES_H

#include "cluster/model.h"
#include "cluster/score_finder.h"

typedef struct LshSiteIndex LshSiteIndex;

/* The model has at least one site.  Searches neither allocate nor check for interrupts. */
extern LshSiteIndex *lsh_site_index_create(const LshModel *model, const LshRuler *ruler);

/* Only for a shape.  -1 if the point has a number that is not finite. */
extern int lsh_site_nearest(LshSiteIndex *index, const double *point);

/* Whether any site's ball holds the point.  "nearest" is its nearest site, or -1 if not known. */
extern bool lsh_sites_cover(LshSiteIndex *index, const double *point, int nearest);

/*
 * Only for a shape: the root mean square distance to the few nearest sites.  A site at the point
 * itself is left out, so that a row which became a site fares as a new row would.
 */
extern double lsh_site_spacing(LshSiteIndex *index, const double *point);

#endif
