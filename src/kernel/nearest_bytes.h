/*
 * Nearest centres of long rows, through a copy of the numbers at one byte each.
 *
 * Products of bytes rule out nearly every centre, and exact distances decide among the rest.  A
 * fixed random offset is added before rounding and accounted for afterwards (subtractive dither),
 * so the rounding errors are uniform and independent whatever the data, and a margin of a few
 * standard deviations covers their sum.  The products are integers, and equal on every CPU.
 */
#ifndef LSH_NEAREST_BYTES_H
#define LSH_NEAREST_BYTES_H

#include "kernel/nearest.h"

/* Coded rows are padded with zeros to a multiple of LSH_BYTE_STEP numbers. */
#define LSH_BYTE_STEP 32

/* Products are summed in 16 bits over this many numbers, and then in 32. */
#define LSH_SEGMENT 128

/* Centres are coded in panels of LSH_TILE: four numbers of each in turn, and a head per segment. */
#define LSH_PANEL_BYTES(stride)                                                                    \
	((size_t) LSH_TILE * ((stride) + 4 * (((stride) + LSH_SEGMENT - 1) / LSH_SEGMENT)))

/* What goes with the bytes of one row or centre. */
typedef struct LshCoding
{
	float unit;	   /* the value of a step of one */
	float offset;  /* its part of a product that is due to the dither, in steps */
	float length2; /* from the origin; rounded well down */
	float length;  /* which the other side's rounding errors are multiplied by */
} LshCoding;

typedef struct LshByteRows
{
	LshRowShape shape;
	const float *values;
	int stride;			  /* dims, padded */
	float *origin;		  /* [stride] */
	float *row_dither;	  /* [stride] from -0.5 to 0.5, and 0 in the padding */
	float *center_dither; /* [stride] */
	uint8_t *bytes;		  /* [count * stride] */
	LshCoding *codings;	  /* [count] */
} LshByteRows;

typedef struct LshByteCenters
{
	const float *values;
	int k;
	int8_t *panels;
	float *codings; /* LshCoding, in tiles */
} LshByteCenters;

LSH_DECLARE_KERNEL(void, lsh_code_rows, (const LshByteRows *rows, int first, int count));
LSH_DECLARE_KERNEL(void, lsh_code_panel,
				   (const LshByteRows *rows, const LshByteCenters *centers, int panel));

/* Lower bounds on the squared distances of the rows listed: row i's start at out + i * LSH_TILE. */
LSH_DECLARE_KERNEL(void, lsh_bytes_bounds,
				   (const LshByteRows *rows, const int32_t *listed, int count,
					const LshByteCenters *one_panel, float *out));

/*
 * As lsh_tiles_nearest, for the rows listed.  Unless "exact", "first" may be only an upper bound
 * and "second" a lower one.
 */
LSH_DECLARE_KERNEL(void, lsh_bytes_nearest,
				   (const LshByteRows *rows, const int32_t *listed, int count,
					const LshByteCenters *centers, bool exact, int32_t *label, float *first,
					float *second));

#endif
