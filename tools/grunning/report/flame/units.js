// Figures and kinds of values, in words.
"use strict";

/** @type {Map<string, [string, number]>} Other tools' units, as multiples of ours. */
const UNITS = new Map([
	["microseconds", ["nanoseconds", 1e3]], ["milliseconds", ["nanoseconds", 1e6]],
	["seconds", ["nanoseconds", 1e9]], ["kilobytes", ["bytes", 2 ** 10]], ["megabytes", ["bytes", 2 ** 20]],
]);

/** @type {Map<string, [string, number][]>} Each unit, and how many of it make the next. */
const SCALES = new Map([
	["nanoseconds", [["ns", 1000], ["µs", 1000], ["ms", 1000], ["s", 60], ["min", 60], ["h", 1]]],
	["bytes", [["B", 1024], ["KiB", 1024], ["MiB", 1024], ["GiB", 1024], ["TiB", 1]]],
]);

/** What follows a figure of each of pprof's types. */
const TYPE_WORDS = new Map([
	["cpu", "of CPU time"], ["delay", "of waiting"], ["wall", "of wall time"],
	["alloc_space", "allocated"], ["alloc_objects", "allocations"],
	["inuse_space", "in use"], ["inuse_objects", "objects in use"], ["goroutine", "goroutines"],
]);

/** @param {number} value @param {string} given the unit */
function format(value, given = data.unit) {
	const [unit, factor] = UNITS.get(given) ?? [given, 1];
	const scale = SCALES.get(unit);
	let step = 0;

	if (!scale)
		return value.toLocaleString("en") + (unit === "count" || !unit ? "" : ` ${unit}`);
	for (value *= factor; value >= 999.5 && step + 1 < scale.length; step++)
		value /= scale[step][1];
	return `${value < 1000 ? Number(value.toPrecision(3)) : Math.round(value)} ${scale[step][0]}`;
}

/**
 * As "2 s of CPU time".
 * @param {number} value @param {string} type @param {string} unit
 */
const quantity = (value, type = data.type, unit = data.unit) => `${format(value, unit)} `
	+ (TYPE_WORDS.get(type) ?? (unit === "count" ? "" : "of ") + type.replaceAll("_", " "));

/** @param {number} change */
const signed = (change) => (change > 0 ? "+" : change < 0 ? "−" : "") + format(Math.abs(change));

/** @param {number} part @param {number} whole */
function percent(part, whole) {
	const share = whole ? 100 * part / whole : 0;

	return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/** @param {Amounts} amounts */
function comparison({ after, before }) {
	const sign = after > before ? "+" : "−";

	if (after === before)
		return "no change";
	return `${signed(after - before)} (${before ? sign + percent(Math.abs(after - before), before) : "new"})`;
}
