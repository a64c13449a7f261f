/* For readers that have yet to use the table of offsets. */
#include "libgrunning/ledger/task.h"

#define LAYOUT_VERSION GRUNNING_DEBUG_VERSION
