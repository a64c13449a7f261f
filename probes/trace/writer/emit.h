/* The producers' side: libgrunning's trace points and the program's events become entries. */
#ifndef GRUNNING_TRACE_EMIT_H
#define GRUNNING_TRACE_EMIT_H

/* Switches on the events in `list`. */
void emit_begin(const char *list);

/* A thread that was in mid-event may still finish it. Does nothing if events are off. */
void emit_end(void);

/* In the child of a fork. */
void emit_forget(void);

#endif
