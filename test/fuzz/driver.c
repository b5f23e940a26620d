/*
 * Running libFuzzer inside a backend, on an SQL function that takes a bytea.
 *
 * The function may raise any error that blames its input.  An internal error, a sanitizer's report
 * or work that ignores a cancel ends the run, and libFuzzer saves the input.
 */
#include "postgres.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <signal.h>
#include <sys/time.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

/* Valid input can ask for long work.  These are CPU seconds, so a busy machine changes nothing. */
#define CANCEL_AFTER 1
#define GIVE_UP_AFTER 5

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*callback)(const uint8 *, size_t));
extern size_t LLVMFuzzerMutate(uint8 *data, size_t size, size_t room);
extern size_t LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t room, unsigned int seed);

static const double extremes[] = {
	0,		-1,	   1,	 2,	   0.5,	  17,	  65536, 2147483647, 0x1p32,   0x1p60,	 1e-300,
	5e-324, 1e-40, 1e20, 1e39, 1e155, -1e300, 1e300, DBL_MAX,	 -DBL_MAX, INFINITY, NAN};

static FmgrInfo target;
static MemoryContext input_context;
static volatile sig_atomic_t cancelled;

/* Replace a number in JSON text, starting the search at "from". */
static size_t
replace_number(char *text, size_t size, size_t room, size_t from, double value)
{
	char digits[32];
	size_t length = snprintf(digits, sizeof(digits), "%.17g", value);
	size_t end;

	while (from < size && !(isdigit((unsigned char) text[from]) && strchr(" :,[", text[from - 1])))
		from++;
	for (end = from; end < size && strchr("0123456789+-.e", text[end]); end++)
		;
	if (end == from || size - (end - from) + length > room)
		return size;
	memmove(text + from + length, text + end, size - end);
	memcpy(text + from, digits, length);
	return size - (end - from) + length;
}

/* Blind changes rarely give a value that is well formed but extreme, so half of ours aim at that.
 */
size_t
LLVMFuzzerCustomMutator(uint8 *data, size_t size, size_t room, unsigned int seed)
{
	pg_prng_state random;
	double value;

	pg_prng_seed(&random, seed);
	if (size <= sizeof(value) || pg_prng_bool(&random))
		return LLVMFuzzerMutate(data, size, room);
	value = extremes[pg_prng_uint64_range(&random, 0, lengthof(extremes) - 1)];
	if (data[0] == '{')
		return replace_number((char *) data, size, room, pg_prng_uint64_range(&random, 1, size - 1),
							  value);
	memcpy(data + pg_prng_uint64_range(&random, 0, size - sizeof(value)), &value, sizeof(value));
	return size;
}

static void
on_overtime(int signal)
{
	if (cancelled)
		abort();
	cancelled = QueryCancelPending = InterruptPending = true;
}

static void
set_timer(int seconds)
{
	struct itimerval timer = {.it_value.tv_sec = seconds, .it_interval.tv_sec = GIVE_UP_AFTER};

	setitimer(ITIMER_VIRTUAL, &timer, NULL);
	cancelled = QueryCancelPending = false;
}

static void
judge_error(void)
{
	ErrorData *error = CopyErrorData();

	FlushErrorState();
	if (error->sqlerrcode == ERRCODE_INTERNAL_ERROR || error->sqlerrcode == ERRCODE_ASSERT_FAILURE)
	{
		fprintf(stderr, "ERROR: %s, at %s:%d\n%s\n", error->message, error->filename, error->lineno,
				error->context ? error->context : "");
		abort();
	}
}

static int
try_input(const uint8 *data, size_t size)
{
	ResourceOwner owner = CurrentResourceOwner;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(input_context);
	set_timer(CANCEL_AFTER);
	PG_TRY();
	{
		FunctionCall1(&target,
					  PointerGetDatum(cstring_to_text_with_len((char *) data, (int) size)));
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(input_context);
		judge_error();
	}
	PG_END_TRY();
	set_timer(0);
	RollbackAndReleaseCurrentSubTransaction();
	CurrentResourceOwner = owner;
	MemoryContextReset(input_context);
	return 0;
}

/* fuzz(target regproc, arguments text[]) ends the process when it is done. */
PG_FUNCTION_INFO_V1(lsh_fuzz);
Datum
lsh_fuzz(PG_FUNCTION_ARGS)
{
	Datum *words;
	char **arguments;
	int count;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &words, NULL,
					  &count);
	arguments = palloc0(sizeof(char *) * (count + 1));
	for (int i = 0; i < count; i++)
		arguments[i] = TextDatumGetCString(words[i]);
	fmgr_info(PG_GETARG_OID(0), &target);
	input_context = AllocSetContextCreate(CurrentMemoryContext, "fuzz", ALLOCSET_DEFAULT_SIZES);
	pqsignal(SIGVTALRM, on_overtime);
	LLVMFuzzerRunDriver(&count, &arguments, try_input);
	PG_RETURN_VOID();
}

/* receive(bytes bytea, NULL::type): read a value as if a client had sent it in binary. */
PG_FUNCTION_INFO_V1(lsh_fuzz_receive);
Datum
lsh_fuzz_receive(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);
	StringInfoData message = {.len = VARSIZE_ANY_EXHDR(bytes)};
	Oid function, parameter;

	/* Of exactly the message's size, so that the sanitizer sees a read past its end. */
	message.maxlen = message.len + 1;
	message.data = memcpy(palloc0(message.maxlen), VARDATA_ANY(bytes), message.len);
	getTypeBinaryInputInfo(get_fn_expr_argtype(fcinfo->flinfo, 1), &function, &parameter);
	return OidReceiveFunctionCall(function, &message, parameter, -1);
}
