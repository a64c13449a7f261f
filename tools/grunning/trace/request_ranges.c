/* From --from, --to and --state to ranges, and to an explanation when there are none. */
#include "tools/grunning/trace/request.h"

#define HAS_START 1
#define HAS_END 2

bool request_has_range(const struct trace_request *request)
{
	return request->from.count || request->states.count;
}

static void add_words(struct buffer *text, const struct word_list *list)
{
	for (unsigned i = 0; i < list->count; i++) {
		buffer_add_string(text, i ? ", " : "");
		buffer_add_string(text, list->words[i]);
	}
}

void request_describe_range(const struct trace_request *request, struct buffer *text)
{
	add_words(text, &request->states);
	add_words(text, &request->from);
	buffer_add_string(text, request->to.count ? " → " : "");
	add_words(text, &request->to);
}

/* Which entities have the events of a query. */
struct query_coverage {
	size_t starters; /* among all entities */
	uint32_t starter;
	bool chosen_starts, chosen_ends, chosen_has_both;
	bool type_has_both; /* some type has the start, and a chosen entity of it has the end */
};

static struct query_coverage find_coverage(const struct trace *trace,
					   const struct range_query *query)
{
	uint8_t *has = must(calloc(trace->entities.count + trace->types.count, 1));
	uint8_t *type_has = has + trace->entities.count;
	struct query_coverage coverage = { 0 };

	for (size_t i = 0; i < trace->count; i++)
		has[trace->events[i].entity] |= query->from[trace->events[i].name] * HAS_START |
						query->to[trace->events[i].name] * HAS_END;
	for (uint32_t i = 0; i < trace->entities.count; i++) {
		uint8_t *type = &type_has[entity_at(trace, i)->type];
		int chosen = query->entities[i] ? has[i] : 0;

		if (has[i] & HAS_START) {
			coverage.starters++;
			coverage.starter = i;
		}
		coverage.chosen_starts |= chosen & HAS_START;
		coverage.chosen_ends |= chosen & HAS_END;
		coverage.chosen_has_both |= chosen == (HAS_START | HAS_END);
		*type |= (has[i] & HAS_START) | (chosen & HAS_END);
		coverage.type_has_both |= *type == (HAS_START | HAS_END);
	}
	free(has);
	return coverage;
}

/*
 * From a pilot's state to a task's event has one meaning while there is one pilot. From one task's
 * event to another's is more likely a task that never finished.
 */
static void try_single_anchor(struct trace_request *request, const struct range_query *query,
			      struct ranges *ranges)
{
	const struct trace *trace = &request->trace;
	struct query_coverage coverage = find_coverage(trace, query);
	struct range_query anchored = *query;
	struct buffer space = { 0 };

	if (coverage.chosen_ends && !coverage.type_has_both && coverage.starters == 1) {
		bool *anchors = must(calloc(trace->entities.count, sizeof(*anchors)));

		cli_note("ranges start at '%s' of %s, the only entity that has it",
			 request->from.words[0], trace_label(trace, coverage.starter, &space));
		anchors[coverage.starter] = true;
		anchored.anchors = anchors;
		ranges_free(ranges);
		ranges_find(trace, &anchored, ranges);
		free(anchors);
		buffer_free(&space);
	} else if (!coverage.chosen_ends) {
		cli_note("no chosen entity has '%s'", request->to.words[0]);
	} else if (!coverage.chosen_has_both) {
		cli_note("no chosen entity has %s'%s'; --from-uid takes it from another",
			 coverage.chosen_starts ? "both the end and " : "", request->from.words[0]);
	}
}

static void check_states(const struct trace_request *request, const bool *names)
{
	const struct trace *trace = &request->trace;
	const char *other = NULL;

	for (uint32_t i = 0; i < trace->names.count; i++) {
		if (names[i] && is_state(role_of(trace, i)))
			return;
		if (names[i])
			other = text_at(&trace->names, i);
	}
	cli_die("'%s' is an event and not a state; use --from and --to", other);
}

void request_ranges(struct trace_request *request, struct ranges *ranges)
{
	const struct trace *trace = &request->trace;
	bool by_state = request->states.count;
	bool *from = select_names(trace, by_state ? &request->states : &request->from);
	bool *to = by_state ? NULL : select_names(trace, &request->to);
	bool *anchors = request->from_uids.count ? select_entities(trace, &request->from_uids,
								   &(struct word_list){ 0 })
						 : NULL;
	struct range_query query = { request->entities, from, to, anchors };

	if (by_state)
		check_states(request, from);
	ranges_find(trace, &query, ranges);
	if (!ranges->count && to && !anchors)
		try_single_anchor(request, &query, ranges);
	free(from);
	free(to);
	free(anchors);

	if (!ranges->count && ranges->unclosed)
		cli_die("there is no range: %zu opened, and none closed", ranges->unclosed);
	if (!ranges->count)
		cli_die("there is no range: no chosen entity %s",
			by_state ? "enters the state" : "has the end after the start");
}
