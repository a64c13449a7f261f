// What the user has chosen. It lives in the URL's fragment, and the whole page is drawn from it.
"use strict";

/**
 * @typedef {object} State
 * @property {string} only the filter: "", "none", "account:PATH" or "kind:NAME"
 * @property {string} group
 * @property {string} first "callers", or "callees" for the inverted graph
 * @property {string} widths "after" or "before"
 * @property {string[]} in the groups from the root down to the zoomed frame
 * @property {string[]} zoom the functions below those
 * @property {string} search
 * @property {string} match a key of MATCHERS, or "regex"
 * @property {string} find what the lists are narrowed to
 */

const GROUPINGS = [
	accounts.length > 1 && "account",
	kinds.size > 0 && "kind",
	samples.some((sample) => sample.thread[0].name !== "(none)") && "thread",
	samples.some((sample) => sample.wait) && "reason",
	"function",
].filter(Boolean);

/** @type {State} */
const DEFAULTS = {
	only: "",
	group: GROUPINGS.includes(data.grouping) ? data.grouping : "function",
	first: data.callee ? "callees" : "callers",
	widths: hasBase && !topAccount.after ? "before" : "after",
	in: [], zoom: [], search: "", match: "word", find: "",
};

/** @param {string} only */
const isFilter = (only) => only === "none"
	|| (only.startsWith("account:") && only !== "account:" && accountAt.has(only.slice("account:".length)))
	|| (only.startsWith("kind:") && kinds.has(only.slice("kind:".length)));

/**
 * A link may be for another profile, so what this one lacks is left at its default.
 * @returns {State}
 */
function readState() {
	const given = new URLSearchParams(location.hash.slice(1));
	/** @param {"group" | "first" | "widths" | "match"} key @param {(string | boolean)[]} choices */
	const choice = (key, choices) => choices.includes(given.get(key) ?? "") && given.get(key) || DEFAULTS[key];
	const only = given.get("only") ?? "";

	return {
		only: isFilter(only) ? only : "",
		group: choice("group", GROUPINGS),
		first: choice("first", ["callers", "callees"]),
		widths: choice("widths", ["after", hasBase && "before"]),
		in: given.getAll("in"),
		zoom: given.getAll("zoom"),
		search: given.get("search") ?? "",
		match: choice("match", ["word", "anywhere", "whole", "regex"]),
		find: given.get("find") ?? "",
	};
}

/** @param {State} of */
function fragment(of) {
	const pairs = Object.entries(of)
		.filter(([key, value]) => value !== DEFAULTS[/** @type {keyof State} */ (key)])
		.flatMap(([key, value]) => [value].flat().map((each) => [key, each]));

	return `#${new URLSearchParams(pairs)}`;
}

let state = readState();

/** The field that is being typed in. One word is one step for Back, and not one for each letter. */
let typedIn = "";

/** @param {Partial<State>} changes @param {string} field if they were typed */
function change(changes, field = "") {
	const old = fragment(state);
	const continues = field && field === typedIn;

	state = { ...state, ...changes };
	dispatchEvent(new Event("statechange"));
	if (fragment(state) === old)
		return;
	typedIn = field;
	history[continues ? "replaceState" : "pushState"](null, "", fragment(state));
}

addEventListener("popstate", () => {
	typedIn = "";
	state = readState();
	dispatchEvent(new Event("statechange"));
});

/**
 * The side that the graph's widths show.
 * @param {Amounts} amounts
 */
const weight = (amounts) => state.widths === "before" ? amounts.before : amounts.after;

/** @param {Amounts[]} items */
const sum = (items) => items.reduce((total, item) => total + weight(item), 0);
