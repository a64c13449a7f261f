// The heading and the controls, and drawing the whole page from the state.
"use strict";

const TEXTS = /** @type {const} */ (["search", "find"]);
const MENUS = /** @type {const} */ (["group", "first", "widths", "match"]);
const UNZOOMED = { in: [], zoom: [] };

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (element(id));

/** @param {string} id of a list @param {string} text */
const addItem = (id, text) =>
	Object.assign(element(id).appendChild(document.createElement("li")), { textContent: text });

function showFacts() {
	/** @param {string} text */
	const add = (text, warning = false) => addItem("facts", text).classList.toggle("warning", warning);
	// Only a count of samples was counted. One of allocations or waits is worked out from its samples.
	const counts = data.counted === "samples";

	document.title = `${data.title} - flame graph`;
	element("title").textContent = element("title").title = data.title;
	add(quantity(topAccount.after) + (data.duration > 0 ? ` in ${format(data.duration, "nanoseconds")}` : ""));
	if (hasBase)
		add(`${comparison(topAccount)} against a base of ${format(topAccount.before)}`
			+ (data.scaled ? ", scaled to the same time" : ""));
	if (data.account)
		add(`only account ${data.account}`);
	if (data.callee)
		add(`only stacks with ${data.callee}`);
	if (data.counted && data.counted !== data.type)
		add((counts ? "" : "about ") + quantity(data.taken, data.counted, "count")
			+ (counts && data.sampler ? ` by the ${data.sampler} sampler` : ""));
	if (data.lost)
		add(`${format(data.lost, "count")} ${counts ? "" : "samples "}lost`, true);
	if (data.truncated)
		add(`${counts ? format(data.truncated, "count") : percent(data.truncated, data.taken)} truncated`, true);
	if (data.merged.length)
		add(`light calls of ${format(data.merged.length / 3, "count")} functions are merged into their callers`, true);
	if (data.start > 0)
		add(new Date(data.start / 1e6).toLocaleString());
}

function offerControls() {
	for (const option of [.../** @type {HTMLSelectElement} */ (element("group")).options])
		if (!GROUPINGS.includes(option.value))
			option.remove();
	for (const heading of hasBase ? document.querySelectorAll("th.last") : [])
		Object.assign(heading, { textContent: "Change", title: "Against the base" });
	element("comparison").hidden = !hasBase;
	element("lists").hidden = accounts.length === 1;
	element("lists").classList.toggle("inexact", !hasBase && accounts.every(({ exact }) => exact < 0));
}

/** @param {Uint8Array | string} found */
function showMatches(found) {
	element("matched-names").replaceChildren();
	if (typeof found === "string") {
		highlighted = null;
		element("matches").textContent = found;
	} else {
		highlighted = new Set(data.names.filter((_, name) => found[name]));

		const { summary, notes } = describeMatches(root, found, highlighted);

		element("matches").textContent = summary;
		notes.forEach((note) => addItem("matched-names", shorten(note, 70)).title = note);
	}
	paint();
}

/** @type {State | null} */
let drawn = null;

function draw() {
	const last = drawn;
	/** @param {(keyof State)[]} keys */
	const changed = (...keys) => keys.some((key) => last?.[key] !== state[key]);
	const isNewTree = changed("only", "group", "first", "widths");

	drawn = state;
	for (const key of [...TEXTS, ...MENUS])
		if (control(key).value !== state[key])
			control(key).value = state[key];
	if (isNewTree) {
		root = makeRoot();
		pointed = null;
	}
	zoomed = followPath(root);
	control("reset").disabled = zoomed === root;
	layOut();
	if (!rows[pointed?.depth ?? 0]?.some(({ frame }) => frame === pointed))
		pointed = null;
	point(pointed);
	if (isNewTree || changed("search", "match"))
		findNames(showMatches);
	if (changed("only", "find", "widths"))
		showLists();
}

for (const key of TEXTS)
	control(key).addEventListener("input", () => change({ [key]: control(key).value }, key));
for (const key of MENUS)
	control(key).addEventListener("change", () =>
		change({ [key]: control(key).value, ...(key === "group" || key === "first" ? UNZOOMED : {}) }));
element("reset").addEventListener("click", () => change(UNZOOMED));
document.addEventListener("keydown", (event) => {
	if (event.target instanceof HTMLInputElement)
		return;
	if (event.key === "Escape")
		change(UNZOOMED);
	if (event.key === "/") {
		event.preventDefault();
		control("search").focus();
	}
});
addEventListener("statechange", draw);

showFacts();
offerControls();
draw();
new ResizeObserver(layOut).observe(viewport);
