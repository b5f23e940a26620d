/* An array of raw points, held as floats for as long as that loses nothing. */
#ifndef LSH_STORE_H
#define LSH_STORE_H

#include "base/codec.h"

typedef struct LshStore
{
	int width;
	int capacity;
	int filled;		 /* no later row has been put */
	int number_size; /* 4 or 8 */
	char *numbers;
} LshStore;

extern void lsh_store_init(LshStore *store, int width);
extern void lsh_store_resize(LshStore *store, int capacity);
extern void lsh_store_put(LshStore *store, int row, const double *point);
extern void lsh_store_get(const LshStore *store, int row, double *point);

static inline void *
lsh_store_row(const LshStore *store, int row)
{
	return store->numbers + (Size) row * store->width * store->number_size;
}

static inline double
lsh_store_number(const LshStore *store, int row, int position)
{
	const void *numbers = lsh_store_row(store, row);

	return store->number_size == sizeof(float) ? ((const float *) numbers)[position]
											   : ((const double *) numbers)[position];
}

#endif
