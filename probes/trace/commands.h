/* The subcommands of `grunning trace`. argv[0] is the name; each returns the exit status. */
#ifndef GRUNNING_TRACE_COMMANDS_H
#define GRUNNING_TRACE_COMMANDS_H

#endif
