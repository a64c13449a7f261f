/* The table of events. */
#include "probes/trace/writer/events.h"

#include "base/atomic.h"
#include "probes/trace/protocol/selection.h"

#include <pthread.h>
#include <string.h>

grunning_event events[EVENTS_MAX];

/* Guards these, and all writes to the table. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned count;
static bool is_tracing;
static char our_list[SELECTION_MAX + 1];
static char collectors_list[SELECTION_MAX + 1];

static void decide(grunning_event *event)
{
	bool is_refused = !selection_has(collectors_list, event->component, event->name);

	store(event->is_refused, is_refused);
	store_release(event->is_on, is_tracing && !is_refused &&
					    selection_has(our_list, event->component, event->name));
}

static grunning_event *fill(unsigned number, const char *component, const char *name)
{
	grunning_event *event = &events[number];

	event->number = number;
	event->name_size = snprintf(event->name, sizeof(event->name), "%s", name);
	snprintf(event->component, sizeof(event->component), "%s", component);
	decide(event);
	return event;
}

void events_lock(void)
{
	pthread_mutex_lock(&lock);
	if (count)
		return;
	for (unsigned state = 0; grunning_state_name(state); state++)
		fill(state, "thread", grunning_state_name(state));
	fill(EVENT_SPAWN, "thread", "spawn");
	fill(EVENT_NAME, "thread", "name");
	fill(EVENT_ACCOUNT, "account", "account");
	fill(EVENT_SCHEDULER, "worker", "scheduler");
	fill(EVENT_IDLE, "worker", "idle");
	fill(EVENT_DETACHED, "worker", "detached");
	count = BUILT_IN_EVENTS;
}

void events_unlock(void)
{
	pthread_mutex_unlock(&lock);
}

static int check_word(const char *word)
{
	char first = word ? (char)(*word | 0x20) : 0;

	if (first < 'a' || first > 'z')
		return -EINVAL;
	if (strnlen(word, GRUNNING_EVENT_NAME_MAX + 1) > GRUNNING_EVENT_NAME_MAX)
		return -ENAMETOOLONG;
	return word[strspn(word, WORD_CHARACTERS)] ? -EINVAL : 0;
}

/* The format's own records, and states that a later release may add. */
static bool is_reserved(const char *name)
{
	return !strncmp(name, "trace_", 6) || !strncmp(name, "wait:", 5) ||
	       !strcmp(name, "sync_abs") || !strcmp(name, "END");
}

int events_define(grunning_event **out, const char *component, const char *name)
{
	int error = out ? check_word(component) : -EINVAL;
	unsigned number = 0;

	if (error || (error = check_word(name)))
		return error;
	if (is_reserved(name))
		return -EEXIST;

	events_lock();
	while (number < count && strcmp(events[number].name, name) != 0)
		number++;
	if (number == EVENTS_MAX)
		error = -ENOSPC;
	else if (number == count)
		*out = fill(count++, component, name);
	else if (number < BUILT_IN_EVENTS || strcmp(events[number].component, component) != 0)
		error = -EEXIST;
	else
		*out = &events[number];
	events_unlock();
	return error;
}

static void decide_all(void)
{
	for (unsigned number = 0; number < count; number++)
		decide(&events[number]);
}

void events_select(const char *list)
{
	events_lock();
	snprintf(our_list, sizeof(our_list), "%s", list);
	decide_all();
	events_unlock();
}

void events_switch(bool on)
{
	events_lock();
	is_tracing = on;
	if (on)
		collectors_list[0] = '\0';
	decide_all();
	events_unlock();
}

void events_select_for_collector(const char *list)
{
	events_lock();
	snprintf(collectors_list, sizeof(collectors_list), "%s", list);
	decide_all();
	events_unlock();
}
