/* `grunning trace`. */
#ifndef GRUNNING_TRACE_DISPATCH_H
#define GRUNNING_TRACE_DISPATCH_H

int command_trace(int argc, char **argv);

#endif
