/* Choosing the values and samples to report, and naming their frames and accounts. */
#include "tools/grunning/report/view.h"

#include "base/text.h"

#include <grunning/grunning.h>

/* Stacks share locations, and locations hold inlined frames, so a small file can hold many. */
#define FRAMES_MAX (128 << 20)

/* Go's profiler reports its lost samples as calls of this function. */
#define GO_LOST "runtime/pprof.lostProfileEvent"

#define NO_NODE UINT32_MAX

/* What a string of the profile has been turned into, plus one. Long ones are used many times. */
struct known {
	uint32_t name;
	uint32_t module;
	uint32_t account;
};

struct builder {
	struct view *view;
	struct known *known;
	const char *account; /* the filter */
	int count_type;	     /* or -1 */
};

static uint32_t name_of(struct builder *b, uint32_t string)
{
	const char *text = profile_string(b->view->profile, string);

	if (!b->known[string].name)
		b->known[string].name = must_intern(&b->view->names, text, strlen(text)) + 1;
	return b->known[string].name - 1;
}

/* Unnamed code goes by its module, as "[libfoo.so]". */
static uint32_t module_name(struct builder *b, uint32_t mapping)
{
	uint32_t string = profile_mapping(b->view->profile, mapping)->file;

	if (!b->known[string].module) {
		const char *file = basename(profile_string(b->view->profile, string));
		char name[256];

		snprintf(name, sizeof(name), *file == '[' ? "%.250s" : "[%.250s]",
			 *file ? file : "unknown");
		b->known[string].module = must_intern(&b->view->names, name, strlen(name)) + 1;
	}
	return b->known[string].module - 1;
}

static void name_frames(struct builder *b)
{
	struct view *view = b->view;
	const struct profile *profile = view->profile;
	struct buffer frames = { 0 };

	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct profile_location *location = profile_location(profile, i);

		for (uint32_t line = location->line_count ? location->line_count : 1; line-- > 0;) {
			const struct profile_function *function = profile_function(
				profile, location->line_count ? location->lines[line].function : 0);
			uint32_t string = function->name ? function->name : function->system_name;
			uint32_t name =
				string ? name_of(b, string) : module_name(b, location->mapping);

			buffer_add(&frames, &name, sizeof(name));
		}
		view->first_frame[i + 1] = frames.size / sizeof(uint32_t);
	}
	view->frames = (uint32_t *)frames.bytes;
	must_not_fail(frames.failed);
}

/* NO_NODE if the filter leaves the account out. */
static uint32_t add_account(struct builder *b, const char *path)
{
	uint32_t node = 0;

	if (!path_is_within(path, b->account))
		return NO_NODE;
	for (int depth = 1; *path; depth++) {
		/* An empty name is no account, so a slash next to one is part of a name. */
		const char *end = strchrnul(path + 1, '/');

		if (depth == GRUNNING_ACCOUNT_DEPTH_MAX || (end[0] && !end[1]))
			end += strlen(end);
		node = tree_child(&b->view->accounts, node,
				  must_intern(&b->view->names, path, end - path));
		path = *end ? end + 1 : end;
	}
	return node;
}

static uint32_t account_of(struct builder *b, uint32_t string)
{
	/* NO_NODE + 2 wraps to 1, which leaves 0 for "not yet known". */
	if (!b->known[string].account)
		b->known[string].account =
			add_account(b, profile_string(b->view->profile, string)) + 2;
	return b->known[string].account - 2;
}

static struct profile_label label_of(const struct view *view, const struct profile_sample *sample,
				     const char *key)
{
	const struct profile_label *label = profile_label(view->profile, sample, key);

	return label ? *label : (struct profile_label){ 0 };
}

static bool is_outermost(const struct view *view, const struct profile_sample *sample,
			 const char *name)
{
	if (!sample->depth)
		return false;

	uint32_t frame = view->first_frame[sample->stack[sample->depth - 1]];

	return !strcmp(view_name(view, view->frames[frame]), name);
}

/* Returns the number of its frames. */
static size_t add_sample(struct builder *b, uint32_t index)
{
	struct view *view = b->view;
	struct profile_sample sample = profile_sample(view->profile, index);
	struct view_sample kept = {
		.index = index,
		.account = account_of(b, label_of(view, &sample, LABEL_ACCOUNT).text),
		.thread = name_of(b, label_of(view, &sample, LABEL_THREAD).text),
		.reason = name_of(b, label_of(view, &sample, LABEL_REASON).text),
		.thread_id = label_of(view, &sample, LABEL_THREAD_ID).number,
		.value = sample.values[view->type],
		.taken = b->count_type < 0 ? 1 : sample.values[b->count_type],
	};
	size_t frames = 0;

	if (is_outermost(view, &sample, GO_LOST))
		view->lost += kept.taken;
	if (kept.account == NO_NODE || !kept.value)
		return 0;

	struct node *account = tree_node(&view->accounts, kept.account);

	account->self = value_sum(account->self, kept.value);
	account->samples = value_sum(account->samples, kept.taken);
	view->total = value_sum(view->total, kept.value);
	view->taken = value_sum(view->taken, kept.taken);
	if (is_outermost(view, &sample, PROFILE_TRUNCATED))
		view->truncated = value_sum(view->truncated, kept.taken);
	view->samples[view->sample_count++] = kept;
	for (size_t i = 0; i < sample.depth; i++)
		frames +=
			view->first_frame[sample.stack[i] + 1] - view->first_frame[sample.stack[i]];
	return frames;
}

static void add_samples(struct builder *b)
{
	struct view *view = b->view;
	const struct profile *profile = view->profile;
	size_t frames = 0;

	for (uint32_t i = 0; i < profile->samples.count; i++)
		if ((frames += add_sample(b, i)) > FRAMES_MAX)
			cli_die(TOO_LARGE);
	for (uint32_t i = 0; i < profile->accounts.count; i++) {
		uint32_t node = add_account(b, intern_key(&profile->accounts, i));

		if (node != NO_NODE)
			tree_node(&view->accounts, node)->exact =
				intern_value(&profile->accounts, i);
	}
	tree_sum(&view->accounts);
}

static int choose_type(struct view *view, const char *wanted, struct problem *why)
{
	const struct profile *profile = view->profile;
	const char *name = wanted ? wanted : profile_string(profile, profile->default_type);
	char known[256] = "";

	if (!profile->type_count)
		return fail(why, -EINVAL, "the profile has no values");
	for (view->type = 0; view->type < profile->type_count; view->type++) {
		const char *type = profile_string(profile, profile->types[view->type].name);
		size_t used = strlen(known);

		if (*name && !strcmp(type, name))
			return 0;
		snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", " : "", type);
	}
	view->type--;
	return wanted ? fail(why, -EINVAL, "no value is called '%s'; it has %s", wanted, known) : 0;
}

int view_open(struct view *view, const struct profile *profile, const char *type,
	      const char *account, struct problem *why)
{
	*view = (struct view){ .profile = profile, .lost = profile->lost };

	int error = choose_type(view, type, why);

	if (error)
		return error;

	struct builder b = {
		.view = view,
		.known = must_array(profile->strings.count, struct known),
		.account = account ? account : "",
		.count_type =
			strcmp(profile_string(profile, profile->types[0].unit), "count") ? -1 : 0,
	};

	view->unit = profile_string(profile, profile->types[view->type].unit);
	view->samples = must_array(profile->samples.count, struct view_sample);
	view->first_frame = must_array(profile->locations.count, uint32_t);
	must_intern(&view->names, "", 0);
	tree_init(&view->accounts);
	name_frames(&b);
	add_samples(&b);
	free(b.known);
	if (*b.account && view->accounts.nodes.count == 1)
		return fail(why, -EINVAL, "it has no account '%s'; --by account lists them",
			    account);
	return 0;
}

void view_walk(const struct view *view, const struct view_sample *sample,
	       void (*visit)(uint32_t name, void *arg), void *arg)
{
	struct profile_sample stored = profile_sample(view->profile, sample->index);

	for (size_t i = stored.depth; i-- > 0;) {
		const uint32_t *range = &view->first_frame[stored.stack[i]];

		for (uint32_t frame = range[0]; frame < range[1]; frame++)
			visit(view->frames[frame], arg);
	}
	if (!stored.depth) /* The empty location, which is called "[unknown]". */
		visit(view->frames[0], arg);
}

struct descent {
	struct tree *tree;
	uint32_t node;
};

static void descend(uint32_t name, void *arg)
{
	struct descent *at = arg;

	at->node = tree_child(at->tree, at->node, name);
}

uint32_t view_add_stack(struct view *view, struct tree *tree, uint32_t node,
			const struct view_sample *sample)
{
	struct descent at = { tree, node };

	view_walk(view, sample, descend, &at);
	return at.node;
}
