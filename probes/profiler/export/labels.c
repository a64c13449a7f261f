/* What a server is told of where a profile comes from: its service, its host, and other labels. */
#include "probes/profiler/export/destination.h"

#include "base/escape.h"

#include <unistd.h>

/* OTLP takes any text. Pyroscope's API has no quoting, so there the rest becomes '_'. */
static bool copy_word(const struct destination *destination, char word[DESTINATION_WORD_SIZE],
		      const char *text, const char *allowed)
{
	size_t size = strlen(text);
	bool fits = escape_text(word, DESTINATION_WORD_SIZE, text, size, TEXT_CONTROLS) == size;

	while (destination->backend != BACKEND_OTLP && *(word += strspn(word, allowed)))
		*word = '_';
	return fits;
}

static int set_once(char *name, const struct destination_label *label)
{
	if (*name)
		return -EEXIST;
	memcpy(name, label->value, sizeof(label->value));
	return 0;
}

int destination_add_label(struct destination *destination, const char *key, const char *value)
{
	struct destination_label label;

	if (!*key || !copy_word(destination, label.key, key, KEY_CHARACTERS) ||
	    !copy_word(destination, label.value, value, LABEL_CHARACTERS))
		return -EINVAL;
	/* Pyroscope refuses a series that has one of these twice. */
	if (!strcmp(key, "service.name") || !strcmp(key, "service_name"))
		return set_once(destination->service, &label);
	if (!strcmp(key, "host.name"))
		return set_once(destination->host, &label);
	for (unsigned i = 0; i < destination->label_count; i++)
		if (!strcmp(destination->labels[i].key, label.key))
			return -EEXIST;
	if (destination->label_count == DESTINATION_LABELS_MAX)
		return -E2BIG;
	destination->labels[destination->label_count++] = label;
	return 0;
}

static void name_if_unnamed(const struct destination *destination, char *word, const char *text)
{
	if (!*word)
		copy_word(destination, word, *text ? text : "unknown", LABEL_CHARACTERS);
}

void destination_name_service(struct destination *destination, const char *command)
{
	char program[PATH_MAX], host[HOST_NAME_MAX + 1] = "";

	snprintf(program, sizeof(program), "%.*s", (int)strcspn(command, " "), command);
	gethostname(host, HOST_NAME_MAX);
	name_if_unnamed(destination, destination->service, basename(program));
	name_if_unnamed(destination, destination->host, host);
}
