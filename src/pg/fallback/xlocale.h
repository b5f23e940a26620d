/* A PostgreSQL built against glibc before 2.26, as conda-forge's is, includes this former header.
 */
#include <locale.h>
