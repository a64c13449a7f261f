/* Matching words against a trace's tables, and guessing what a wrong word meant. */
#include "tools/grunning/trace/select.h"

#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"

#include <ctype.h>
#include <fnmatch.h>

#define GUESSES_MAX 5
#define FOLDED_MAX 128
#define FAR 100 /* a word that only holds the typed one ranks after every slip of the fingers */

void take_word(const char *option, const char *word, void *into)
{
	struct word_list *list = into;

	if (list->count == WORDS_MAX)
		cli_die_usage("%s may be given at most %d times; use a pattern", option, WORDS_MAX);
	list->words[list->count++] = word;
}

static void fold(char *into, const char *word)
{
	size_t size = 0;

	for (; word[size] && size + 1 < FOLDED_MAX; size++)
		into[size] = (char)tolower((unsigned char)word[size]);
	into[size] = '\0';
}

/* From 0 for a difference of case alone, or -1 if `known` is nothing like it. */
static int distance_to(const char *folded_word, const char *known)
{
	struct suggestion near = { .typed = folded_word };
	char folded[FOLDED_MAX];

	fold(folded, known);
	if (!strcmp(folded, folded_word))
		return 0;
	cli_suggest(&near, folded);
	if (near.best)
		return 2 * (int)near.distance + (strlen(folded) > strlen(folded_word) + 2);
	return *folded_word && strstr(folded, folded_word) ? FAR : -1;
}

struct guesses {
	const char *words[GUESSES_MAX + 1];
	int distances[GUESSES_MAX + 1];
	unsigned count;
};

static void offer(struct guesses *guesses, const char *word, int distance)
{
	unsigned at = guesses->count;

	for (unsigned i = 0; i < guesses->count; i++)
		if (!strcmp(guesses->words[i], word))
			return;
	for (; at && guesses->distances[at - 1] > distance; at--) {
		guesses->words[at] = guesses->words[at - 1];
		guesses->distances[at] = guesses->distances[at - 1];
	}
	guesses->words[at] = word;
	guesses->distances[at] = distance;
	guesses->count += guesses->count < GUESSES_MAX;
}

static _Noreturn void die_of_word(const struct intern *table, const char *what, const char *word)
{
	struct guesses near = { 0 }, any = { 0 };
	static struct buffer list;
	char folded[FOLDED_MAX];

	fold(folded, word);
	for (uint32_t i = 0; i < table->count; i++) {
		const char *known = text_at(table, i);
		int distance = *known ? distance_to(folded, known) : -1;

		if (distance >= 0)
			offer(&near, known, distance);
		if (*known && any.count < GUESSES_MAX)
			offer(&any, known, 0);
	}

	const struct guesses *shown = near.count ? &near : &any;

	for (unsigned i = 0; i < shown->count; i++) {
		buffer_add_string(&list, !i				       ? "'"
					 : i + 1 < shown->count || !near.count ? ", '"
									       : " or '");
		buffer_add_string(&list, shown->words[i]);
		buffer_add_string(&list, "'");
	}
	if (near.count)
		cli_die("unknown %s '%s'; did you mean %s?", what, word, cli_string(&list));
	if (!any.count)
		cli_die("unknown %s '%s'; the trace has none", what, word);
	cli_die("unknown %s '%s'; the trace has %s%s", what, word, cli_string(&list),
		any.count == GUESSES_MAX ? "... (see grunning trace summary)" : "");
}

/* The reader drops the blanks around a name, so they cannot count here either. */
static int find_trimmed(const struct intern *table, const char *word)
{
	size_t size = strlen(word += strspn(word, " "));

	while (size && word[size - 1] == ' ')
		size--;
	return intern_find(table, word, size);
}

static bool is_pattern(const char *word)
{
	return strpbrk(word, "*?[");
}

static void warn_of_twin(const struct intern *table, const char *what, uint32_t index)
{
	for (uint32_t i = 0; i < table->count; i++)
		if (i != index && !strcasecmp(text_at(table, i), text_at(table, index)))
			return cli_note("'%s' is another %s than '%s', and is not counted with it",
					text_at(table, i), what, text_at(table, index));
}

static void mark(const struct intern *table, const char *what, const char *word, bool *flags)
{
	int exact = intern_find(table, word, strlen(word));
	bool found = false;

	if (exact < 0)
		exact = find_trimmed(table, word);
	if (exact >= 0) {
		flags[exact] = true;
		warn_of_twin(table, what, exact);
		return;
	}
	for (uint32_t i = 0; is_pattern(word) && i < table->count; i++)
		if (!fnmatch(word, text_at(table, i), 0))
			flags[i] = found = true;
	if (!found)
		die_of_word(table, what, word);
}

static bool *new_flags(size_t count, bool value)
{
	return memset(must_array(count, bool), value, count + 1);
}

bool *select_names(const struct trace *trace, const struct word_list *words)
{
	bool *flags = new_flags(trace->names.count, !words->count);

	for (unsigned i = 0; i < words->count; i++)
		mark(&trace->names, "event", words->words[i], flags);
	return flags;
}

/* A local uid alone means that of every process. */
static bool mark_uid(const struct trace *trace, const char *word, bool as_pattern, bool *flags)
{
	struct buffer space = { 0 };
	bool found = false;

	for (uint32_t i = 0; i < trace->entities.count; i++) {
		const char *uid = text_at(&trace->entities, i),
			   *label = trace_label(trace, i, &space);

		if (as_pattern ? !fnmatch(word, uid, 0) || !fnmatch(word, label, 0)
			       : !strcmp(word, uid) || !strcmp(word, label))
			flags[i] = found = true;
	}
	buffer_free(&space);
	return found;
}

bool *select_entities(const struct trace *trace, const struct word_list *uids,
		      const struct word_list *types)
{
	bool *flags = new_flags(trace->entities.count, !uids->count && !types->count);
	bool *type_flags = new_flags(trace->types.count, false);

	for (unsigned i = 0; i < uids->count; i++) {
		const char *word = uids->words[i];

		if (!mark_uid(trace, word, false, flags) &&
		    !(is_pattern(word) && mark_uid(trace, word, true, flags)))
			die_of_word(&trace->entities, "uid", word);
	}
	for (unsigned i = 0; i < types->count; i++)
		mark(&trace->types, "type", types->words[i], type_flags);
	for (uint32_t i = 0; types->count && i < trace->entities.count; i++)
		flags[i] |= type_flags[entity_at(trace, i)->type];
	free(type_flags);
	return flags;
}

const char *trace_label(const struct trace *trace, uint32_t entity, struct buffer *space)
{
	const char *uid = text_at(&trace->entities, entity);
	uint32_t process = entity_at(trace, entity)->process;

	if (!process || trace->tags.count < 2)
		return uid;
	space->size = 0;
	buffer_add_string(space, uid);
	buffer_add_string(space, "@");
	buffer_add_string(space, text_at(&trace->tags, process_at(trace, process)->tag));
	return cli_string(space);
}
