/* The kinds of event, built in and the program's own, and which of them are switched on. */
#ifndef GRUNNING_TRACE_EVENTS_H
#define GRUNNING_TRACE_EVENTS_H

#include "base/compiler.h"

#include <grunning/grunning.h>
#include <grunning/trace.h>

/* A thread's states come first, under their own numbers. */
enum {
	EVENT_SPAWN = GRUNNING_STATES,
	EVENT_NAME,
	EVENT_ACCOUNT,
	EVENT_SCHEDULER,
	EVENT_IDLE,
	EVENT_DETACHED,
	EVENT_GAP, /* no event, but the place in a ring where some were dropped */
	BUILT_IN_EVENTS,
	EVENTS_MAX = BUILT_IN_EVENTS + 4000,
};

struct grunning_event {
	bool is_on;	 /* for producers */
	bool is_refused; /* by the collector, which may speak after the event was recorded */
	uint16_t number;
	uint8_t name_size;
	char name[GRUNNING_EVENT_NAME_MAX + 1];
	char component[GRUNNING_EVENT_NAME_MAX + 1];
};

/* By number. Entries are only added, and their words never change. */
extern HIDDEN grunning_event events[EVENTS_MAX];

int events_define(grunning_event **out, const char *component, const char *name);

/* An event is on while the switch is, if both lists have it. Switching on resets the second. */
void events_switch(bool on);
void events_select(const char *list);
void events_select_for_collector(const char *list);

/* For fork(), which must not catch the table half written. */
void events_lock(void);
void events_unlock(void);

/* Switches on the events in `list`. */
void emit_begin(const char *list);

/* A thread that was in mid-event may still finish it. Does nothing if events are off. */
void emit_end(void);

/* In the child of a fork. */
void emit_forget(void);

#endif
