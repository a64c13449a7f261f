/* Adding a profile to a view: choosing its values and samples, and naming frames and accounts. */
#include "tools/grunning/report/view.h"

#include "base/text.h"

/* Stacks share locations, and locations hold inlined frames, so a small file can hold many. */
#define FRAMES_MAX (128 << 20)

/* Go's profiler reports its lost samples as calls of this function. */
#define GO_LOST "runtime/pprof.lostProfileEvent"

#define NO_NODE UINT32_MAX
#define TIME_MAX (INT64_MAX / 4)

/* Where the samples and the exact figures of a path go. */
struct path_nodes {
	uint32_t sampled; /* NO_NODE if the filter leaves it out */
	uint32_t exact;	  /* NO_NODE if an ancestor's figures stand for it */
	uint32_t tenant;  /* its ancestor just below the filter, or NO_NODE */
	uint32_t is_set;
};

/* What a string of the profile has been turned into. Long ones are used many times. */
struct known {
	uint32_t name, module; /* plus 1 */
	struct path_nodes account;
};

/* Where a location last led from a call. Most have only one caller, so this saves the search. */
struct descent {
	uint32_t from, to; /* `to` is 0 at first */
};

struct builder {
	struct view *view;
	const struct profile *profile;
	enum side side;
	unsigned type;
	bool has_counts; /* in the first value */
	bool has_window;
	struct known *known;
	uint32_t *first_frame;	  /* by location, an index into `frames` */
	struct buffer frames;	  /* of names, the outermost first */
	bool *has_function;	  /* by location */
	struct descent *descents; /* by location */
};

static const char *keep_string(struct view *view, const struct profile *profile, uint32_t string)
{
	const char *text = profile_string(profile, string);

	return view_name(view, must_intern(&view->names, text, strlen(text)));
}

static uint32_t name_of(struct builder *b, uint32_t string)
{
	const char *text = profile_string(b->profile, string);

	if (!b->known[string].name)
		b->known[string].name = must_intern(&b->view->names, text, strlen(text)) + 1;
	return b->known[string].name - 1;
}

/* Unnamed code goes by its module, as "[libfoo.so]". */
static uint32_t module_name(struct builder *b, uint32_t mapping)
{
	uint32_t string = profile_mapping(b->profile, mapping)->file;

	if (!b->known[string].module) {
		const char *file = basename(profile_string(b->profile, string));
		char name[256];

		snprintf(name, sizeof(name), *file == '[' ? "%.250s" : "[%.250s]",
			 *file ? file : "unknown");
		b->known[string].module = must_intern(&b->view->names, name, strlen(name)) + 1;
	}
	return b->known[string].module - 1;
}

bool is_function(const char *name, const char *given)
{
	size_t size = strlen(given);

	return !strncmp(name, given, size) && (!name[size] || name[size] == '(');
}

static void name_frames(struct builder *b)
{
	const struct profile *profile = b->profile;
	const char *wanted = b->view->options.function;

	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct profile_location *location = profile_location(profile, i);

		for (uint32_t line = location->line_count ? location->line_count : 1; line-- > 0;) {
			const struct profile_function *function = profile_function(
				profile, location->line_count ? location->lines[line].function : 0);
			uint32_t string = function->name ? function->name : function->system_name;
			uint32_t name =
				string ? name_of(b, string) : module_name(b, location->mapping);

			must_add(&b->frames, &name, sizeof(name));
			b->has_function[i] |=
				wanted && is_function(view_name(b->view, name), wanted);
		}
		b->first_frame[i + 1] = b->frames.size / sizeof(uint32_t);
	}
}

static uint32_t other_name(struct view *view)
{
	return must_intern(&view->names, TARGET_OTHER, strlen(TARGET_OTHER));
}

/* NO_NODE if there is no room for it. Names such as request ids must not crowd out tenants. */
static uint32_t add_child(struct view *view, uint32_t parent, const char *name, size_t size)
{
	struct intern *nodes = &view->accounts.nodes;

	if (nodes->count < (parent ? VIEW_ROWS_MAX : 2 * VIEW_ROWS_MAX))
		return tree_child(&view->accounts, parent, must_intern(&view->names, name, size));

	struct node_key key = { parent, intern_find(&view->names, name, size) };
	int node = intern_find(nodes, &key, sizeof(key));

	return node < 0 ? NO_NODE : (uint32_t)node;
}

static struct path_nodes add_path(struct view *view, const char *path)
{
	const struct view_options *options = &view->options;
	struct path_nodes nodes = { 0, 0, NO_NODE, true };
	int tenant_depth = (int)path_depth(options->account) + 1;

	if (!path_is_within(path, options->account))
		return (struct path_nodes){ NO_NODE, NO_NODE, NO_NODE, true };
	for (int depth = 1; *path; depth++) {
		/* An empty name is no account, so a slash next to one is part of a name. */
		const char *end = strchrnul(path + 1, '/');

		if (depth == GRUNNING_ACCOUNT_DEPTH_MAX || (end[0] && !end[1]))
			end += strlen(end);

		bool is_too_deep = options->depth && depth > options->depth;

		/* A flame graph has no use for the executions that deeper accounts would add. */
		if (is_too_deep && options->keeps_samples)
			return (struct path_nodes){ nodes.sampled, NO_NODE, nodes.tenant, true };

		uint32_t child = add_child(view, nodes.exact, path, end - path);

		nodes.exact = child != NO_NODE
				      ? child
				      : tree_child(&view->accounts, nodes.exact, other_name(view));
		nodes.sampled = is_too_deep ? nodes.sampled : nodes.exact;
		nodes.tenant = depth == tenant_depth ? nodes.exact : nodes.tenant;
		if (child == NO_NODE && *end)
			return (struct path_nodes){ nodes.sampled, NO_NODE, nodes.tenant, true };
		path = *end ? end + 1 : end;
	}
	return nodes;
}

/* Every window of a recording has much the same paths. */
static struct path_nodes nodes_of(struct view *view, const char *path)
{
	size_t size = strlen(path);
	int index = view->paths.count < VIEW_ROWS_MAX ? intern_add(&view->paths, path, size)
						      : intern_find(&view->paths, path, size);
	struct path_nodes *nodes =
		index < 0 ? &(struct path_nodes){ 0 } : intern_value(&view->paths, index);

	if (!nodes->is_set)
		*nodes = add_path(view, path);
	return *nodes;
}

static struct profile_label label_of(const struct builder *b, const struct profile_sample *sample,
				     const char *key)
{
	const struct profile_label *label = profile_label(b->profile, sample, key);

	return label ? *label : (struct profile_label){ 0 };
}

static const char *outermost_frame(const struct builder *b, const struct profile_sample *sample)
{
	uint32_t frame = b->first_frame[sample->stack[sample->depth - 1]];

	assume(b->frames.bytes); /* The empty location has a frame. */
	return view_name(b->view, ((const uint32_t *)b->frames.bytes)[frame]);
}

static bool has_function(const struct builder *b, const struct profile_sample *sample)
{
	for (size_t i = 0; i < sample->depth; i++)
		if (b->has_function[sample->stack[i]])
			return true;
	return false;
}

/* A step for each location, where adding them may take a search for each frame. */
static size_t count_frames(const struct builder *b)
{
	size_t count = 0;

	for (uint32_t i = 0; i < b->profile->samples.count; i++) {
		struct profile_sample sample = profile_sample(b->profile, i);

		for (size_t at = 0; at < sample.depth; at++)
			count += b->first_frame[sample.stack[at] + 1] -
				 b->first_frame[sample.stack[at]];
	}
	return count;
}

static uint32_t add_stack(struct builder *b, const struct profile_sample *sample)
{
	uint32_t call = 0;

	for (size_t i = sample->depth; i-- > 0;) {
		const uint32_t *range = &b->first_frame[sample->stack[i]],
			       *frames = (const uint32_t *)b->frames.bytes;
		struct descent *last = &b->descents[sample->stack[i]];

		if (!last->to || last->from != call) {
			*last = (struct descent){ call, call };
			for (uint32_t frame = range[0]; frame < range[1]; frame++)
				last->to = tree_child(&b->view->calls, last->to, frames[frame]);
		}
		call = last->to;
	}
	return call;
}

static void add_to_row(struct intern *rows, const void *key, size_t size, enum side side,
		       struct amount amount)
{
	amount.total = amount.self;
	amount_add((struct amount *)intern_value(rows, must_intern(rows, key, size)) + side,
		   amount);
}

/* Threads may have unique ids, and names too. */
static struct view_label thread_of(struct builder *b, const struct profile_sample *sample)
{
	struct view *view = b->view;
	uint32_t string = label_of(b, sample, LABEL_THREAD).text;
	const char *name = profile_string(b->profile, string);
	int64_t id = view->options.keeps_threads ? label_of(b, sample, LABEL_THREAD_ID).number : 0;

	if (view->threads.count < VIEW_ROWS_MAX)
		return (struct view_label){ name_of(b, string), id };

	struct view_label thread = { intern_find(&view->names, name, strlen(name)), id };

	if (intern_find(&view->threads, &thread, sizeof(thread)) >= 0)
		return thread;
	return (struct view_label){ thread.name < 0 ? other_name(view) : thread.name, 0 };
}

static int64_t magnitude(int64_t value)
{
	return value == INT64_MIN ? INT64_MAX : labs(value);
}

static void add_sample(struct builder *b, struct profile_sample sample)
{
	struct view *view = b->view;
	uint32_t path = label_of(b, &sample, LABEL_ACCOUNT).text;
	struct path_nodes *account = &b->known[path].account;
	enum side side = sample.values[b->type] < 0 ? !b->side : b->side;
	struct view_side *sums = &view->sides[side];
	struct amount amount = { .self = magnitude(sample.values[b->type]),
				 .samples = b->has_counts ? magnitude(sample.values[0]) : 1 };

	if (!sample.depth) {
		static const uint32_t empty_location; /* which is called "[unknown]" */

		sample.stack = &empty_location;
		sample.depth = 1;
	}
	if (!strcmp(outermost_frame(b, &sample), GO_LOST))
		sums->lost = value_sum(sums->lost, amount.samples);
	if (!account->is_set)
		*account = nodes_of(view, profile_string(b->profile, path));
	if (account->sampled == NO_NODE || !amount.self ||
	    (view->options.function && !has_function(b, &sample)))
		return;

	struct view_label reason = { name_of(b, label_of(b, &sample, LABEL_REASON).text), 0 };
	struct view_sample key = { add_stack(b, &sample), account->sampled, 0, reason.name };

	view->has_base |= side == BASE;
	sums->total = value_sum(sums->total, amount.self);
	sums->taken = value_sum(sums->taken, amount.samples);
	if (!strcmp(outermost_frame(b, &sample), PROFILE_TRUNCATED))
		sums->truncated = value_sum(sums->truncated, amount.samples);
	amount_add(&tree_node(&view->calls, key.call)->of[side], amount);
	amount_add(&tree_node(&view->accounts, key.account)->of[side], amount);
	add_to_row(&view->reasons, &reason, sizeof(reason), side, amount);
	if (view->options.keeps_threads || view->options.keeps_samples) {
		struct view_label thread = thread_of(b, &sample);

		key.thread = thread.name;
		add_to_row(&view->threads, &thread, sizeof(thread), side, amount);
	}
	if (view->options.keeps_samples)
		add_to_row(&view->samples, &key, sizeof(key), side, amount);
	if (b->has_window && side == b->side && account->tenant != NO_NODE)
		timeline_add_value(&sums->timeline, account->tenant, amount.self);
}

static void add_exact(struct builder *b, const char *path, const struct profile_account *account)
{
	struct view *view = b->view;
	uint32_t index = nodes_of(view, path).exact;
	struct path_usage usage = {
		.cpu_ns = max64(account->cpu_ns, 0),
		.running_ns = max64(account->running_ns, 0),
		.executions = max64(account->executions, 0),
		.ended_cpu_ns = max64(account->ended_cpu_ns, 0),
	};

	if (index == NO_NODE)
		return;
	for (int state = 0; state < GRUNNING_STATES; state++)
		view->has_details |= usage.off_cpu_ns[state] = max64(account->off_cpu_ns[state], 0);
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		view->has_details |= usage.cpu_histogram[bucket] =
			max64(account->cpu_histogram[bucket], 0);

	struct node *node = tree_node(&view->accounts, index);

	if (!node->exact)
		node->exact = must(calloc(SIDES, sizeof(*node->exact)));
	usage_add(&node->exact[b->side].usage, &usage);
	node->exact[b->side].is_known = view->sides[b->side].has_ledger = true;
	node->exact[b->side].partial |= account->partial != 0;
	if (b->has_window && !strcmp(path, view->options.account))
		timeline_add_value(&view->sides[b->side].timeline, SERIES_OS,
				   usage_part(&usage, PART_OS));
}

/* The first profile decides what the others must have. */
static int choose_type(struct builder *b, struct problem *why)
{
	const struct profile *profile = b->profile;
	struct view *view = b->view;
	const char *needed = view->type ?: view->options.type;
	const char *name = needed ?: profile_string(profile, profile->default_type);
	char known[256] = "";

	if (!profile->type_count)
		return fail(why, -EINVAL, "the profile has no values");
	for (b->type = 0; b->type < profile->type_count; b->type++) {
		const char *type = profile_string(profile, profile->types[b->type].name);
		const char *unit = profile_string(profile, profile->types[b->type].unit);
		size_t used = strlen(known);

		if ((*name || view->type) && !strcmp(type, name))
			return !view->unit || !strcmp(unit, view->unit)
				       ? 0
				       : fail(why, -EINVAL,
					      "its %s is in %s, and that of the others in %s", type,
					      unit, view->unit);
		snprintf(known + used, sizeof(known) - used, "%s%s", used ? ", " : "", type);
	}
	b->type--;
	return needed ? fail(why, -EINVAL, "no value is called '%s'; it has %s", needed, known) : 0;
}

static void add_heading(struct builder *b, int64_t process)
{
	const struct profile *profile = b->profile;
	struct view *view = b->view;
	struct view_side *side = &view->sides[b->side];

	if (!view->type) {
		view->kind = keep_string(view, profile, profile->kind);
		view->command = keep_string(view, profile, profile->command);
		view->sampler = keep_string(view, profile, profile->sampler);
		view->event = keep_string(view, profile, profile->event);
		view->counted =
			keep_string(view, profile, b->has_counts ? profile->types[0].name : 0);
		view->type = keep_string(view, profile, profile->types[b->type].name);
		view->unit = keep_string(view, profile, profile->types[b->type].unit);
	}
	if (!side->files++ || (profile->start_ns && profile->start_ns < side->start_ns))
		side->start_ns = profile->start_ns;
	side->lost = value_sum(side->lost,
			       profile->lost > INT64_MAX ? INT64_MAX : (int64_t)profile->lost);
	b->has_window = profile->start_ns > 0 && profile->start_ns < TIME_MAX * 3 &&
			profile->duration_ns > 0 && profile->duration_ns < TIME_MAX / 4;
	if (b->has_window)
		timeline_add_window(&side->timeline,
				    (struct window){ profile->start_ns,
						     profile->start_ns + profile->duration_ns,
						     process });
	else
		side->duration_ns = value_sum(side->duration_ns, profile->duration_ns);
}

int view_add(struct view *view, enum side side, const struct profile *profile, int64_t process,
	     struct problem *why)
{
	struct builder b = { .view = view, .profile = profile, .side = side };
	struct view_side *sums = &view->sides[side];
	int64_t total = sums->total, lost = sums->lost;
	int error = choose_type(&b, why);

	if (error)
		return error;
	b.has_counts = !strcmp(profile_string(profile, profile->types[0].unit), "count");
	b.known = must_array(profile->strings.count, struct known);
	b.first_frame = must_array(profile->locations.count, uint32_t);
	b.descents = must_array(profile->locations.count, struct descent);
	b.has_function = must_array(profile->locations.count, bool);
	view->has_base |= side == BASE;
	add_heading(&b, process);
	name_frames(&b);
	if (count_frames(&b) > FRAMES_MAX)
		cli_die(TOO_LARGE);
	for (uint32_t i = 0; i < profile->samples.count; i++)
		add_sample(&b, profile_sample(profile, i));
	for (uint32_t i = 0; i < profile->accounts.count && !view->options.function; i++)
		add_exact(&b, intern_key(&profile->accounts, i),
			  intern_value(&profile->accounts, i));
	if (b.has_window) {
		timeline_add_value(&sums->timeline, SERIES_TOTAL, sums->total - total);
		timeline_add_value(&sums->timeline, SERIES_LOST, sums->lost - lost);
	}
	free(b.known);
	free(b.first_frame);
	free(b.descents);
	free(b.has_function);
	buffer_free(&b.frames);
	return 0;
}

void view_init(struct view *view, struct view_options options)
{
	*view = (struct view){ .options = options,
			       .scale = 1,
			       .paths.value_size = sizeof(struct path_nodes) };
	view->samples.value_size = view->threads.value_size = view->reasons.value_size =
		SIDES * sizeof(struct amount);
	must_intern(&view->names, "", 0);
	tree_init(&view->accounts);
	tree_init(&view->calls);
}

static _Noreturn void die_of_function(const struct view *view)
{
	const char *given = view->options.function;

	for (uint32_t name = 1; name < view->names.count; name++)
		if (strcasestr(view_name(view, name), given) &&
		    !is_function(view_name(view, name), given))
			cli_die("no stack has the function '%s'; did you mean '%s'?", given,
				view_name(view, name));
	cli_die("no stack has the function '%s'; --by function lists them", given);
}

void view_finish(struct view *view)
{
	struct view_side *sides = view->sides;

	if (*view->options.account && view->accounts.nodes.count == 1)
		cli_die("there is no account '%s'; --by account lists them", view->options.account);
	if (view->options.function && view->calls.nodes.count == 1)
		die_of_function(view);
	tree_sum(&view->accounts);
	for (int side = 0; side < SIDES; side++) {
		timeline_finish(&sides[side].timeline);
		sides[side].duration_ns =
			value_sum(sides[side].duration_ns, sides[side].timeline.covered);
	}
	/* Two single profiles are likely two runs of one job, of which the slower is longer. */
	if (sides[NEW].files + sides[BASE].files > 2 && sides[BASE].files &&
	    sides[NEW].duration_ns > 0 && sides[BASE].duration_ns > 0)
		view->scale = (double)sides[NEW].duration_ns / (double)sides[BASE].duration_ns;
}

const char *view_path(const struct view *view, uint32_t account)
{
	static struct buffer path;

	path.size = 0;
	tree_path(&view->accounts, &view->names, account, '/', buffer_add_string, &path);
	return cli_string(&path);
}
