/* A doubly linked queue for which all zeros is empty, so that users' mutexes need no init call. */
#ifndef GRUNNING_BASE_LIST_H
#define GRUNNING_BASE_LIST_H

#include "base/atomic.h"
#include "base/compiler.h"

/* The first link's `prev` is not kept, so that a pop touches no other link. */
struct link {
	struct link *next;
	struct link *prev;
};

/* `first` may be read without the list's lock, as a hint. `last` is stale while it is NULL. */
struct list {
	struct link *first;
	struct link *last;
};

static ALWAYS_INLINE void list_append(struct list *list, struct link *link)
{
	link->next = NULL;
	link->prev = list->last;
	if (list->first)
		list->last->next = link;
	else
		store(list->first, link);
	list->last = link;
}

static inline void list_prepend(struct list *list, struct link *link)
{
	link->next = list->first;
	if (list->first)
		list->first->prev = link;
	else
		list->last = link;
	store(list->first, link);
}

static ALWAYS_INLINE struct link *list_pop(struct list *list)
{
	struct link *link = list->first;

	if (link)
		store(list->first, link->next);
	return link;
}

/* Appends `link`, and pops `first`. */
static ALWAYS_INLINE void list_rotate(struct list *list, struct link *first, struct link *link)
{
	struct link *last = list->last;

	store(link->next, NULL); /* A plain store would be paired with the next, at a loss. */
	link->prev = last;
	last->next = link;
	list->last = link;
	store(list->first, first->next);
}

static ALWAYS_INLINE void list_remove(struct list *list, struct link *link)
{
	if (list->first == link) {
		store(list->first, link->next);
		return;
	}
	link->prev->next = link->next;
	if (link->next)
		link->next->prev = link->prev;
	else
		list->last = link->prev;
}

#endif
