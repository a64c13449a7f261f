/* A report for programs. In a comparison, each figure is the new less the scaled base. */
#include "tools/grunning/report/output.h"

static json_t *exact_json(const struct view *view, const struct report_row *row, enum side side)
{
	if (!row->exact || !row->exact[side].is_known)
		return json_null();

	json_t *object = usage_json(&row->exact[side].usage, view->has_details);

	json_put(object, "partial", json_boolean(row->exact[side].partial));
	return object;
}

static void put_change(json_t *object, const char *key, const struct view *view, int64_t new,
		       int64_t base)
{
	json_put(object, key, json_integer(new - view_scaled(view, base)));
}

static json_t *amount_json(const struct amount *amount)
{
	return json_pack("{sI sI sI}", "total", (json_int_t)amount->total, "self",
			 (json_int_t)amount->self, "samples", (json_int_t)amount->samples);
}

static json_t *whole_json(double number)
{
	return json_integer(number >= 0x1p63	? INT64_MAX
			    : number <= -0x1p63 ? INT64_MIN
						: (json_int_t)number);
}

static json_t *row_json(const struct report *report, enum grouping grouping,
			const struct report_row *row)
{
	const struct view *view = &report->view;
	bool has_exact = grouping == BY_ACCOUNT || grouping == BY_NAME;
	json_t *object = json_object();

	if (grouping == BY_ACCOUNT)
		json_put(object, "path", json_text(view_path(view, row->id)));
	else
		json_put(object, "name", json_text(row->name));
	if (grouping == BY_THREAD)
		json_put(object, "id", json_integer(row->id));
	put_change(object, "total", view, row->of[NEW].total, row->of[BASE].total);
	put_change(object, "self", view, row->of[NEW].self, row->of[BASE].self);
	put_change(object, "samples", view, row->of[NEW].samples, row->of[BASE].samples);
	if (has_exact)
		json_put(object, "exact",
			 view->has_base ? json_null() : exact_json(view, row, NEW));
	for (int side = 0; view->has_base && side < SIDES; side++) {
		json_t *figures = amount_json(&row->of[side]);

		if (has_exact)
			json_put(figures, "exact", exact_json(view, row, side));
		json_put(object, side == NEW ? "new" : "base", figures);
	}
	if (has_exact && view->has_base && view->has_details) {
		struct effects effects = changes_of_row(&report->changes, view, grouping, row);

		json_put(object, "by_count_ns", whole_json(effects.by_count));
		json_put(object, "by_cost_ns", whole_json(effects.by_cost));
	}
	return object;
}

static json_t *list_json(const struct report *report, enum grouping grouping)
{
	const struct view *view = &report->view;
	json_t *list = json_array();

	if ((grouping == BY_THREAD && !has_labels(&view->threads)) ||
	    (grouping == BY_REASON && !has_labels(&view->reasons)))
		return list;

	struct report_rows rows = aggregate(view, grouping, report->limit);

	for (size_t i = 0; i < rows.count; i++)
		json_push(list, row_json(report, grouping == BY_STATE ? BY_ACCOUNT : grouping,
					 &rows.rows[i]));
	rows_free(&rows);
	return list;
}

static json_t *side_json(const struct view_side *side)
{
	json_t *object = json_object();

	json_put(object, "files", json_integer((json_int_t)side->files));
	json_put(object, "left_out", json_integer((json_int_t)side->unreadable));
	json_put(object, "start_ns", json_integer(side->start_ns));
	json_put(object, "duration_ns", json_integer(side->duration_ns));
	json_put(object, "total", json_integer(side->total));
	json_put(object, "samples", json_integer(side->taken));
	json_put(object, "lost", json_integer(side->lost));
	json_put(object, "truncated", json_integer(side->truncated));
	return object;
}

static void add_comparison(const struct report *report, json_t *object)
{
	static const char *const causes[] = { "cost", "count", "os", "throttled", "total" };
	const struct view *view = &report->view;
	const struct view_side *new = &view->sides[NEW], *base = &view->sides[BASE];
	json_t *list = json_array();

	put_change(object, "total", view, new->total, base->total);
	put_change(object, "samples", view, new->taken, base->taken);
	json_put(object, "new", side_json(new));
	json_put(object, "base", side_json(base));
	json_put(object, "scale", json_real(view->scale));
	for (const struct change *change = report->changes.list;
	     change < report->changes.list + report->changes.count; change++)
		json_push(list,
			  json_pack("{ss ss so so so}", "cause", causes[change->cause], "scope",
				    change->scope, "subject", json_text(change->subject), "effect",
				    whole_json(change->effect), "text", json_text(change->text)));
	json_put(object, "changes", list);
}

static bool is_wanted(const struct report *report, enum grouping grouping)
{
	if (grouping == BY_CALLER)
		return report->view.options.function;
	if (report->by >= 0 || grouping == BY_STATE)
		return report->by == (int)grouping;
	return grouping != BY_TIME || report->view.sides[NEW].files > 1;
}

void report_print_json(const struct report *report)
{
	static const char *const keys[] = { "accounts",
					    "threads",
					    "functions",
					    "reasons",
					    "names",
					    "accounts",
					    [BY_CALLER] = "callers" };
	const struct view *view = &report->view;
	json_t *object = side_json(&view->sides[NEW]);

	json_put(object, "kind", json_text(view->kind));
	json_put(object, "command", json_text(view->command));
	json_put(object, "sampler", json_text(view->sampler));
	json_put(object, "event", json_text(view->event));
	json_put(object, "type", json_text(view->type));
	json_put(object, "unit", json_text(view->unit));
	if (view->has_base)
		add_comparison(report, object);
	for (int grouping = 0; grouping < GROUPINGS; grouping++) {
		if (!is_wanted(report, grouping))
			continue;
		if (grouping == BY_TIME)
			history_add_json(view, object);
		else
			json_put(object, keys[grouping], list_json(report, grouping));
	}
	json_print(object);
}
