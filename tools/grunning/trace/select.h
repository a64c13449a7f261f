/* Finding the events and entities that the user named. A word that finds nothing is fatal. */
#ifndef GRUNNING_TRACE_SELECT_H
#define GRUNNING_TRACE_SELECT_H

#include "probes/trace/reader/trace.h"

#define WORDS_MAX 64

/* The values of a repeated option. Each is a name, or else a shell pattern. */
struct word_list {
	const char *words[WORDS_MAX];
	unsigned count;
};

/* An option_taker that adds to a word_list. */
void take_word(const char *option, const char *word, void *into);

/* A flag for each name of the trace, to be freed. With no words, all are set. */
bool *select_names(const struct trace *trace, const struct word_list *words);

/* A flag for each entity: those with one of the uids, or of one of the types; or else all. */
bool *select_entities(const struct trace *trace, const struct word_list *uids,
		      const struct word_list *types);

/* The uid, with @PARTITION if it is local and there are several. Valid until the next call. */
const char *trace_label(const struct trace *trace, uint32_t entity, struct buffer *space);

#endif
