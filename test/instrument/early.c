/*
 * Preloaded to start AddressSanitizer before any other library starts.
 *
 * Otherwise its first use is inside newlocale(), called by a library that the server links.
 * Starting there damages glibc's locale lock, and the server hangs in main().
 */
#include <stdlib.h>

__attribute__((constructor)) static void
start_sanitizer(void)
{
	void *volatile chunk = malloc(1);

	free(chunk);
}
