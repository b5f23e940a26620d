/* Coding rows and centres as bytes, and multiplying them to find the nearest centres. */
#include <string.h>

#include "kernel/nearest_bytes.h"
#include "kernel/nearest_lanes.h"

/*
 * Each 16-bit sum takes two of every four numbers in a segment.  Those 64 are scaled to a length of
 * at most 172, which dither and rounding raise by at most 8, and 180^2 fits in 16 bits.  A single
 * product must not saturate either: 2 * 255 * 64 fits as well.
 */
#define MAX_HALF_LENGTH 172.0F
#define MAX_ROW_STEPS 126.0F
#define MAX_CENTER_STEPS 63.0F
#define ROW_BIAS 128 /* the multiplier wants one side unsigned */
#define MIN_UNIT 1e-30F

/*
 * A squared distance errs by two independent sums, each with a standard deviation of
 * 2 * unit * length / sqrt(12).  The margin is four of each, and two centres are compared with both
 * their margins, so a mistake takes an error of 5.6 to 8 standard deviations.
 */
#define MARGIN 2.31F

/* Far more than float4 rounding can add to the squared lengths. */
#define LENGTH_SLACK 1e-5F

#define PANEL_VECTORS (LSH_TILE / LANES)
#define ROWS_AT_ONCE (8 / PANEL_VECTORS)

/* These many rows meet these many centres at a time, so that both stay in the cache. */
#define BATCH_ROWS 32
#define SLAB 2048

typedef int16_t Shorts VECTOR_OF(int16_t, 2 * LANES);
typedef uint16_t Ushorts VECTOR_OF(uint16_t, 2 * LANES);
typedef int32_t Word __attribute__((aligned(1), may_alias));

/* Multiply unsigned by signed bytes, and add neighbours. */
ALWAYS_INLINE Ushorts
multiply_bytes(Ints row, Ints centers)
{
#if defined(LSH_BUILD_AVX512)
	return (Ushorts) _mm512_maddubs_epi16((__m512i) row, (__m512i) centers);
#elif defined(LSH_BUILD_AVX2)
	return (Ushorts) _mm256_maddubs_epi16((__m256i) row, (__m256i) centers);
#else
	return ((Ushorts) row & 0xFF) * (Ushorts) ((Shorts) ((Ushorts) centers << 8) >> 8) +
		   ((Ushorts) row >> 8) * (Ushorts) ((Shorts) centers >> 8);
#endif
}

/* Add neighbours, as signed numbers. */
ALWAYS_INLINE Ints
add_halves(Ushorts sums)
{
	return ((Ints) ((Uints) sums << 16) >> 16) + ((Ints) sums >> 16);
}

/* Store the low byte of each lane. */
ALWAYS_INLINE void
store_bytes(Ints values, uint8_t *out)
{
#ifdef LSH_BUILD_AVX2
	__m256i low = _mm256_shuffle_epi8((__m256i) values, _mm256_set1_epi32(0x0C080400));

	_mm_storel_epi64((__m128i *) out, _mm_unpacklo_epi32(_mm256_castsi256_si128(low),
														 _mm256_extracti128_si256(low, 1)));
#else
	typedef uint8_t Bytes VECTOR_OF(uint8_t, LANES);

	*(Bytes *) out = __builtin_convertvector(values, Bytes);
#endif
}

/* A point's numbers from index "at", less the origin; zero in the padding. */
ALWAYS_INLINE Floats
centered(const LshByteRows *rows, const float *point, int at)
{
	Floats values = {0};

	if (at + LANES <= rows->shape.dims)
		values = *(const Floats *) (point + at);
	else
		for (int lane = 0; at + lane < rows->shape.dims; lane++)
			values[lane] = point[at + lane];
	return values - *(const Floats *) (rows->origin + at);
}

/* The finest unit at which the point's bytes stay within the limits, and its lengths. */
ALWAYS_INLINE LshCoding
measure(const LshByteRows *rows, const float *point, float max_steps)
{
	Floats largest = {0};
	float half_length2 = 0;
	float length2 = 0;
	float unit;

	for (int start = 0; start < rows->stride; start += LSH_SEGMENT)
	{
		Floats sum[PARTIAL_SUMS / LANES] = {0};
		Quad rest;

		for (int q = start; q < start + LSH_SEGMENT && q < rows->stride; q += PARTIAL_SUMS)
			for (int v = 0; v < PARTIAL_SUMS / LANES; v++)
			{
				Floats values = centered(rows, point, q + v * LANES);

				largest = greater(largest, magnitude(values));
				sum[v] += values * values;
			}
		rest = fold_partial_sums(sum);
		half_length2 = larger(half_length2, larger(rest[0] + rest[1], rest[2] + rest[3]));
		length2 += (rest[0] + rest[1]) + (rest[2] + rest[3]);
	}
	unit = larger(greatest_lane(largest) / max_steps, sqrtf(half_length2) / MAX_HALF_LENGTH);
	unit = larger(unit, MIN_UNIT);
	return (LshCoding){unit, 0, length2 * (1 - LENGTH_SLACK),
					   sqrtf(length2 + unit * unit * (float) rows->stride / 12)};
}

/* Round the numbers at one step.  (q - u).(p - v) is q.p less an offset from each side. */
ALWAYS_INLINE void
code_step(const LshByteRows *rows, const float *point, int at, float per_unit, bool center,
		  Floats *offset, uint8_t *out)
{
	const float rounder = 0x1.8p23F; /* adding it leaves a whole number in the low bits */
	const Floats *own = (const Floats *) ((center ? rows->center_dither : rows->row_dither) + at);
	const Floats *other = (const Floats *) ((center ? rows->row_dither : rows->center_dither) + at);

	for (int v = 0; v < LSH_BYTE_STEP / LANES; v++)
	{
		Floats rounded = (centered(rows, point, at + v * LANES) * per_unit + own[v]) + rounder;

		offset[v] += (rounded - rounder - own[v] * 0.5F) * other[v];
		store_bytes((Ints) rounded + (center ? 0 : ROW_BIAS), out + (size_t) v * LANES);
	}
}

void
VARIANT(lsh_code_rows)(const LshByteRows *rows, int first, int count)
{
	const LshByteRows own = *rows;

	for (size_t row = first; row < (size_t) first + count; row++)
	{
		const float *point = own.values + row * own.shape.width;
		LshCoding coding = measure(&own, point, MAX_ROW_STEPS);
		Floats offset[PARTIAL_SUMS / LANES] = {0};

		for (int q = 0; q < own.stride; q += LSH_BYTE_STEP)
			code_step(&own, point, q, 1 / coding.unit, false, offset,
					  own.bytes + row * own.stride + q);
		coding.offset = add_partial_sums(offset);
		own.codings[row] = coding;
	}
}

/* Set each segment's head to the start value that cancels the rows' bias, modulo 2^16. */
ALWAYS_INLINE void
set_heads(int8_t *panel, int stride)
{
	Ints bias = (Ints) ((Uints){0} + ROW_BIAS * 0x01010101U);
	Ints *at = (Ints *) panel;

	for (int start = 0; start < stride; start += LSH_SEGMENT)
	{
		Ushorts *head = (Ushorts *) at;
		Ushorts sum[PANEL_VECTORS] = {0};

		at += PANEL_VECTORS;
		for (int q = start; q < start + LSH_SEGMENT && q < stride; q += 4)
			for (int v = 0; v < PANEL_VECTORS; v++)
				sum[v] -= multiply_bytes(bias, *at++);
		for (int v = 0; v < PANEL_VECTORS; v++)
			head[v] = sum[v];
	}
}

void
VARIANT(lsh_code_panel)(const LshByteRows *rows, const LshByteCenters *centers, int panel)
{
	int8_t *bytes = centers->panels + panel * LSH_PANEL_BYTES(rows->stride);
	LshCoding codings[LSH_TILE];

	memset(bytes, 0, LSH_PANEL_BYTES(rows->stride));
	for (int lane = 0; lane < LSH_TILE; lane++)
	{
		size_t center = (size_t) panel * LSH_TILE + lane;
		Floats offset[PARTIAL_SUMS / LANES] = {0};
		const float *point;

		codings[lane] = (LshCoding){.length2 = INFINITY};
		if (center >= (size_t) centers->k)
			continue;
		point = centers->values + center * rows->shape.width;
		codings[lane] = measure(rows, point, MAX_CENTER_STEPS);
		for (int q = 0; q < rows->stride; q += LSH_BYTE_STEP)
		{
			Word *out = (Word *) bytes + (size_t) (q / 4 + q / LSH_SEGMENT + 1) * LSH_TILE + lane;
			Word step[LSH_BYTE_STEP / 4];

			code_step(rows, point, q, 1 / codings[lane].unit, true, offset, (uint8_t *) step);
			for (size_t word = 0; word < LSH_BYTE_STEP / 4; word++)
				out[word * LSH_TILE] = step[word];
		}
		codings[lane].offset = add_partial_sums(offset);
	}
	set_heads(bytes, rows->stride);
	VARIANT(lsh_make_tiles)
	((float *) codings, 4, NULL, LSH_TILE, centers->codings + (size_t) panel * 4 * LSH_TILE);
}

/* The products of ROWS_AT_ONCE rows with a panel's centres. */
static __attribute__((noinline)) void
multiply(const uint8_t *const *bytes, const int8_t *panel, int stride,
		 Ints dot[restrict ROWS_AT_ONCE][PANEL_VECTORS])
{
	const Ints *at = (const Ints *) panel;
	const uint8_t *row[ROWS_AT_ONCE];

	for (int r = 0; r < ROWS_AT_ONCE; r++)
	{
		row[r] = bytes[r];
		for (int v = 0; v < PANEL_VECTORS; v++)
			dot[r][v] = (Ints){0};
	}
	for (ptrdiff_t q = 0; q < stride;)
	{
		ptrdiff_t end = q + LSH_SEGMENT < stride ? q + LSH_SEGMENT : stride;
		Ushorts sum[ROWS_AT_ONCE][PANEL_VECTORS];

		for (int r = 0; r < ROWS_AT_ONCE; r++)
			for (int v = 0; v < PANEL_VECTORS; v++)
				sum[r][v] = (Ushorts) at[v];
		at += PANEL_VECTORS;
		do
		{
			for (int r = 0; r < ROWS_AT_ONCE; r++)
				for (int v = 0; v < PANEL_VECTORS; v++)
					sum[r][v] += multiply_bytes(*(const Word *) (row[r] + q) + (Ints){0}, at[v]);
			at += PANEL_VECTORS;
			q += 4;
		} while (q < end);
		for (int r = 0; r < ROWS_AT_ONCE; r++)
			for (int v = 0; v < PANEL_VECTORS; v++)
				dot[r][v] += add_halves(sum[r][v]);
	}
}

ALWAYS_INLINE void
store_bounds(const LshCoding *row, const Ints *dot, const float *tile, float *out)
{
	const Floats *unit = (const Floats *) tile;
	const Floats *offset = unit + PANEL_VECTORS;
	const Floats *length2 = offset + PANEL_VECTORS;
	const Floats *length = length2 + PANEL_VECTORS;

	for (int v = 0; v < PANEL_VECTORS; v++)
	{
		Floats steps = __builtin_convertvector(dot[v], Floats) - offset[v] - row->offset;
		Floats per_unit = steps * (2 * row->unit) + MARGIN * row->length;

		((Floats *) out)[v] =
			(length2[v] + row->length2) - (per_unit * unit[v] + length[v] * (MARGIN * row->unit));
	}
}

ALWAYS_INLINE void
add_mismatches(const LshByteRows *rows, int row, const float *centers, int k, float *bounds)
{
	const LshRowShape *shape = &rows->shape;
	const float *point = rows->values + (size_t) row * shape->width;

	for (int q = shape->dims; q < shape->width; q++)
		for (int j = 0; j < k; j++)
			if (point[q] != centers[(size_t) j * shape->width + q])
				bounds[j] += shape->mismatch[q - shape->dims] * (1 - LENGTH_SLACK);
}

/* Lower bounds to "k" centres from number "from" on; row i's start at out + i * LSH_PADDED(k). */
static void
bound_rows(const LshByteRows *rows, const int32_t *listed, int count, const LshByteCenters *centers,
		   int from, int k, float *out)
{
	size_t padded = LSH_PADDED((size_t) k);

	for (int j = 0; j < k; j += LSH_TILE)
	{
		size_t panel = (from + j) / LSH_TILE;

		for (int i = 0; i < count; i += ROWS_AT_ONCE)
		{
			const uint8_t *bytes[ROWS_AT_ONCE];
			Ints dot[ROWS_AT_ONCE][PANEL_VECTORS];

			for (int r = 0; r < ROWS_AT_ONCE; r++)
				bytes[r] = rows->bytes + (size_t) listed[i + r < count ? i + r : i] * rows->stride;
			multiply(bytes, centers->panels + panel * LSH_PANEL_BYTES(rows->stride), rows->stride,
					 dot);
			for (int r = 0; r < ROWS_AT_ONCE && i + r < count; r++)
			{
				LshCoding coding = rows->codings[listed[i + r]];

				store_bounds(&coding, dot[r], centers->codings + panel * 4 * LSH_TILE,
							 out + (i + r) * padded + j);
			}
		}
	}
	for (int i = 0; i < count && rows->shape.width > rows->shape.dims; i++)
		add_mismatches(rows, listed[i], centers->values + (size_t) from * rows->shape.width, k,
					   out + i * padded);
}

void
VARIANT(lsh_bytes_bounds)(const LshByteRows *rows, const int32_t *listed, int count,
						  const LshByteCenters *one_panel, float *out)
{
	bound_rows(rows, listed, count, one_panel, 0, one_panel->k, out);
}

/* One row's nearest two centres so far. */
typedef struct Verdict
{
	int32_t label;
	float first;
	float second;
} Verdict;

/* The two least bounds, and the first centre that has the least. */
ALWAYS_INLINE Verdict
least_bounds(const float *bounds, int k)
{
	NearestTwo best = nothing_offered();
	Verdict verdict;
	Floats label;

	for (int j = 0; j < k; j += LANES)
		offer(&best, *(const Floats *) (bounds + j), lane_numbers() + j);
	verdict.first = least_lane(best.first);
	label = __builtin_convertvector(best.label, Floats);
	verdict.label = (int32_t) least_lane(
		blend_floats(best.first == verdict.first, label, splat_floats(INFINITY)));
	verdict.second = least_lane(blend_floats(
		(best.label == verdict.label) & (best.first == verdict.first), best.second, best.first));
	return verdict;
}

/* The upper bound that goes with a lower one. */
ALWAYS_INLINE float
upper_bound(const LshCoding *row, const LshByteCenters *centers, int center, float lower)
{
	const float *tile = centers->codings + (size_t) (center / LSH_TILE) * 4 * LSH_TILE;
	float unit = tile[center % LSH_TILE];
	float length2 = tile[2 * LSH_TILE + center % LSH_TILE];
	float length = tile[3 * LSH_TILE + center % LSH_TILE];

	return lower + 2 * MARGIN * (row->unit * length + unit * row->length) +
		   2 * LENGTH_SLACK * (row->length2 + length2 + fabsf(lower));
}

ALWAYS_INLINE void
enter_exactly(const LshByteRows *rows, int row, const LshByteCenters *centers, int center,
			  Verdict *verdict)
{
	size_t width = rows->shape.width;
	float distance2 = VARIANT(lsh_row_distance)(&rows->shape, rows->values + row * width,
												centers->values + center * width);

	if (distance2 < verdict->first || (distance2 == verdict->first && center < verdict->label))
		*verdict = (Verdict){center, distance2, verdict->first};
	else if (distance2 < verdict->second)
		verdict->second = distance2;
}

/* Measure the centres of one slab that its bounds, which this uses up, cannot rule out. */
static void
decide(const LshByteRows *rows, int row, const LshByteCenters *centers, int from, int k,
	   float *bounds, bool exact, Verdict *verdict)
{
	Verdict likely = least_bounds(bounds, k);
	Floats ruled_out = splat_floats(INFINITY);

	if (!exact && k == centers->k)
	{
		float upper = upper_bound(&rows->codings[row], centers, likely.label, likely.first);

		if (upper < likely.second)
		{
			*verdict = (Verdict){likely.label, larger(upper, 0), larger(likely.second, 0)};
			return;
		}
	}
	enter_exactly(rows, row, centers, from + likely.label, verdict);
	bounds[likely.label] = INFINITY;
	if (exact && k > 1)
	{
		likely = least_bounds(bounds, k);
		enter_exactly(rows, row, centers, from + likely.label, verdict);
		bounds[likely.label] = INFINITY;
	}

	/* The limit is fixed first, so that who is measured does not depend on the vector's width. */
	float limit = exact && k > 1 ? verdict->second : verdict->first;

	for (int j = 0; j < k; j += LANES)
	{
		Floats bound = *(const Floats *) (bounds + j);
		Ints open = bound <= limit;

		ruled_out = lesser(ruled_out, blend_floats(open, splat_floats(INFINITY), bound));
		for (uint32_t bits = mask_bits(open); bits; bits &= bits - 1)
			enter_exactly(rows, row, centers, from + j + __builtin_ctz(bits), verdict);
	}
	if (least_lane(ruled_out) < verdict->second)
		verdict->second = least_lane(ruled_out);
}

void
VARIANT(lsh_bytes_nearest)(const LshByteRows *rows, const int32_t *listed, int count,
						   const LshByteCenters *centers, bool exact, int32_t *label, float *first,
						   float *second)
{
	float bounds[BATCH_ROWS * SLAB];

	for (int start = 0; start < count; start += BATCH_ROWS)
	{
		int batch = count - start < BATCH_ROWS ? count - start : BATCH_ROWS;
		Verdict verdicts[BATCH_ROWS];

		for (int i = 0; i < batch; i++)
			verdicts[i] = (Verdict){0, INFINITY, INFINITY};
		for (int from = 0; from < centers->k; from += SLAB)
		{
			int k = centers->k - from < SLAB ? centers->k - from : SLAB;

			bound_rows(rows, listed + start, batch, centers, from, k, bounds);
			for (int i = 0; i < batch; i++)
				decide(rows, listed[start + i], centers, from, k,
					   bounds + (size_t) i * LSH_PADDED(k), exact, &verdicts[i]);
		}
		for (int i = 0; i < batch; i++)
		{
			label[start + i] = verdicts[i].label;
			first[start + i] = verdicts[i].first;
			second[start + i] = verdicts[i].second;
		}
	}
}
