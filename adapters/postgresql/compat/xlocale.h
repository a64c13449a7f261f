/* A server that was built for an old glibc, as conda-forge's is, includes this. glibc 2.26 dropped
 * it. */
#include <locale.h>
