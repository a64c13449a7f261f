/*
 * Puts the page together from page.html, page.css, the scripts and the data, whose shape profile.js
 * describes. Users' text enters only as JSON strings, and the scripts treat it only as text.
 */
#include "tools/grunning/report/aggregate.h"

#include "base/compiler.h"
#include "base/output.h"
#include "base/text.h"
#include "tools/grunning/report/flame/prune.h"

#include <inttypes.h>

#define NAME_BYTES_MAX 2048

static const unsigned char page_html[] = {
#include "tools/grunning/report/flame/html.bytes"
	0
};
static const unsigned char page_css[] = {
#include "tools/grunning/report/flame/style.bytes"
	0
};
static const unsigned char page_js[] = {
#include "tools/grunning/report/flame/script.bytes"
	0
};

struct page {
	struct view *view;
	struct buffer html;
	struct buffer scratch;
	struct pruned pruned;
	struct intern names; /* those of the view's that the page uses */
};

static void put(struct page *page, const char *text)
{
	buffer_add_string(&page->html, text);
}

/* Every item ends with a comma; close_list() takes the last one back. */
static void put_number(struct page *page, int64_t number)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64 ",", number);
	put(page, text);
}

static void close_list(struct page *page, const char *bracket)
{
	if (page->html.size && page->html.bytes[page->html.size - 1] == ',')
		page->html.size--;
	put(page, bracket);
}

/* With no '<' in it, nothing can end the script element or open a comment. */
static void put_string(struct page *page, const char *text)
{
	size_t size = strnlen(text, NAME_BYTES_MAX);

	page->scratch.size = 0;
	text_escape(&page->scratch, text, size, TEXT_CONTROLS);
	put(page, "\"");
	for (const char *at = buffer_string(&page->scratch); *at;) {
		size_t span = strcspn(at, "<");

		text_escape_json(&page->html, at, span);
		put(page, at[span] ? "\\u003c" : "");
		at += span + !!at[span];
	}
	put(page, text[size] ? "\\u2026\"," : "\",");
}

static void put_key(struct page *page, const char *key)
{
	put(page, "\"");
	put(page, key);
	put(page, "\":");
}

static void put_name(struct page *page, uint32_t name)
{
	put_number(page, must_intern(&page->names, &name, sizeof(name)));
}

static void put_calls(struct page *page)
{
	const struct tree *calls = &page->pruned.calls;

	put(page, "\"calls\":[0,0,");
	for (uint32_t node = 1; node < calls->nodes.count; node++) {
		put_number(page, tree_key(calls, node)->parent);
		put_name(page, tree_key(calls, node)->name);
	}
	close_list(page, "],");
}

static void put_merged_functions(struct page *page)
{
	const struct pruned_function *functions = page->pruned.functions;

	put(page, "\"merged\":[");
	for (uint32_t name = 0; functions && name < page->view->names.count; name++) {
		if (!functions[name].is_merged)
			continue;
		put_name(page, name);
		put_number(page, functions[name].totals[NEW]);
		put_number(page, view_scaled(page->view, functions[name].totals[BASE]));
	}
	close_list(page, "],");
}

static void put_accounts(struct page *page)
{
	const struct tree *tree = &page->view->accounts;

	put(page, "\"accounts\":[");
	for (uint32_t node = 0; node < tree->nodes.count; node++) {
		const struct exact_usage *exact = tree_node(tree, node)->exact;

		put_number(page, node ? tree_key(tree, node)->parent : 0);
		put_name(page, tree_key(tree, node)->name);
		put_number(page, exact && exact->is_known ? exact->usage.cpu_ns : -1);
		put_number(page, exact && exact->partial);
	}
	close_list(page, "],");
}

/* Samples that differ only in calls that are not shown are one to the page. */
static void put_samples(struct page *page)
{
	const struct view *view = page->view;
	struct intern merged = { .value_size = SIDES * sizeof(int64_t) };

	for (uint32_t i = 0; i < view->samples.count; i++) {
		const struct view_sample *sample = intern_key(&view->samples, i);
		const struct amount *of = intern_value(&view->samples, i);
		uint32_t key[] = { page->pruned.call_of[sample->call], sample->account,
				   sample->thread, sample->reason };
		int64_t *values = intern_value(&merged, must_intern(&merged, key, sizeof(key)));

		for (int side = 0; side < SIDES; side++)
			values[side] = value_sum(values[side], of[side].self);
	}
	put(page, "\"samples\":[");
	for (uint32_t i = 0; i < merged.count; i++) {
		const uint32_t *key = intern_key(&merged, i);

		put_number(page, key[0]);
		put_number(page, key[1]);
		put_name(page, key[2]);
		put_name(page, key[3]);
		put_number(page, *(const int64_t *)intern_value(&merged, i));
	}
	close_list(page, "],");
	put(page, "\"base\":[");
	for (uint32_t i = 0; i < merged.count && view->has_base; i++)
		put_number(page,
			   view_scaled(view, ((const int64_t *)intern_value(&merged, i))[BASE]));
	close_list(page, "],");
	intern_clear(&merged);
}

static void put_data(struct page *page, enum grouping grouping, const char *title)
{
	const struct view *view = page->view;
	const struct view_side *new = &view->sides[NEW];
	const char *const strings[][2] = {
		{ "title", title },
		{ "type", view->type },
		{ "unit", view->unit },
		{ "counted", view->counted },
		{ "account", view->options.account },
		{ "callee", view->options.function ?: "" },
		{ "sampler", view->sampler },
		{ "grouping", grouping_names[grouping] },
	};
	const struct {
		const char *key;
		int64_t value;
	} numbers[] = {
		{ "start", new->start_ns },	 { "duration", new->duration_ns },
		{ "taken", new->taken },	 { "lost", new->lost },
		{ "truncated", new->truncated }, { "scaled", view->scale != 1 },
	};

	put(page, "{");
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		put_key(page, strings[i][0]);
		put_string(page, strings[i][1]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		put_key(page, numbers[i].key);
		put_number(page, numbers[i].value);
	}
	put_accounts(page); /* First, so that the root's empty name is name 0. */
	put_calls(page);
	put_merged_functions(page);
	put_samples(page);
	put(page, "\"names\":[");
	for (uint32_t i = 0; i < page->names.count; i++)
		put_string(page, view_name(view, *(const uint32_t *)intern_key(&page->names, i)));
	close_list(page, "]}");
}

/* Copies the template up to the next hole, and returns what follows that. */
static const char *put_until(struct page *page, const char *template, const char *hole)
{
	const char *at = strstr(template, hole);

	buffer_add(&page->html, template, at - template);
	return at + strlen(hole);
}

int flame_write(struct view *view, enum grouping grouping, const char *title, const char *path,
		struct problem *why)
{
	static struct page page;
	const char *rest = (const char *)page_html;

	page.view = view;
	page.pruned = prune(view);
	rest = put_until(&page, rest, "/* style */");
	put(&page, (const char *)page_css);
	rest = put_until(&page, rest, "/* data */");
	put_data(&page, grouping, title);
	rest = put_until(&page, rest, "/* script */");
	put(&page, (const char *)page_js);
	put(&page, rest);
	pruned_free(&page.pruned);
	must_not_fail(page.scratch.failed);
	return output_write(path, cli_string(&page.html), page.html.size, why);
}
