/* Disjoint sets.  Each item points to another of its set, and one of them to itself. */
#ifndef LSH_SETS_H
#define LSH_SETS_H

static inline int
lsh_find_set(int32 *parent, int item)
{
	while (parent[item] != item)
	{
		parent[item] = parent[parent[item]];
		item = parent[item];
	}
	return item;
}

/* A set is named by its first item. */
static inline void
lsh_unite_sets(int32 *parent, int a, int b)
{
	a = lsh_find_set(parent, a);
	b = lsh_find_set(parent, b);
	parent[Max(a, b)] = Min(a, b);
}

#endif
