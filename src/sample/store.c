/* Raw points in as little memory as keeps them exact. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/memory.h"
#include "kernel/rows.h"
#include "sample/store.h"

void
lsh_store_init(LshStore *store, int width)
{
	*store = (LshStore){width, 0, 0, sizeof(float), lsh_big_alloc(0, 1)};
}

void
lsh_store_resize(LshStore *store, int capacity)
{
	store->numbers =
		lsh_big_resize(store->numbers, (Size) capacity * store->width, store->number_size);
	store->capacity = capacity;
	store->filled = Min(store->filled, capacity);
}

static void
widen(LshStore *store)
{
	Size width = store->width;
	float *row = palloc(sizeof(float) * width);

	/* Shrinking first spares copying the rest.  Then in place, so from the last row to the first.
	 */
	store->numbers = lsh_big_resize(store->numbers, store->filled * width, sizeof(float));
	store->number_size = sizeof(double);
	lsh_store_resize(store, store->capacity);
	for (int r = store->filled - 1; r >= 0; r--)
	{
		CHECK_FOR_INTERRUPTS();
		memcpy(row, (float *) store->numbers + r * width, sizeof(float) * width);
		LSH_KERNEL(lsh_widen)(row, store->width, lsh_store_row(store, r));
	}
	pfree(row);
}

void
lsh_store_put(LshStore *store, int row, const double *point)
{
	store->filled = Max(store->filled, row + 1);
	if (store->number_size == sizeof(float))
	{
		if (LSH_KERNEL(lsh_narrow)(point, store->width, lsh_store_row(store, row)))
			return;
		widen(store);
	}
	memcpy(lsh_store_row(store, row), point, sizeof(double) * store->width);
}

void
lsh_store_get(const LshStore *store, int row, double *point)
{
	if (store->number_size == sizeof(float))
		LSH_KERNEL(lsh_widen)(lsh_store_row(store, row), store->width, point);
	else
		memcpy(point, lsh_store_row(store, row), sizeof(double) * store->width);
}
