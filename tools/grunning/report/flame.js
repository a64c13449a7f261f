// The flame graph's behaviour. Names reach the page only through textContent and fillText().
//
// Frames are made from the samples when they first become wide enough to see, and only the rows in
// the window are painted, so the cost follows what is on the screen and not the profile's size.
"use strict";

/**
 * What flame.c writes. Lists are flat, a parent precedes its children, and entry 0 is the root.
 * @typedef {object} Data
 * @property {string} title
 * @property {string} type
 * @property {string} unit
 * @property {string} sampler
 * @property {string} grouping
 * @property {number} start
 * @property {number} duration
 * @property {number} taken
 * @property {number} lost
 * @property {number} truncated
 * @property {number} merged the heaviest call that was merged into its caller, or 0
 * @property {string[]} names
 * @property {number[]} calls parent, name
 * @property {number[]} accounts parent, name, exact CPU time or -1, whether that is a lower bound
 * @property {number[]} samples call, account, thread's name, reason's name, value
 * @property {number[]} base in a comparison, each sample's value in the base
 */

/**
 * @typedef {object} Account
 * @property {Account | null} parent
 * @property {Account[]} children
 * @property {string} name
 * @property {string} path
 * @property {Group[]} groups the frames that its samples go through
 * @property {number} value with descendants
 * @property {string} exact
 */

/** @typedef {{name: string, account?: Account}} Group a frame that is no function */
/** @typedef {{call: number, account: Account, thread: Group[], reason: Group[], value: number}} Sample */

/**
 * @typedef {object} Frame
 * @property {Frame | null} parent
 * @property {Group | null} group
 * @property {string} name
 * @property {number} depth
 * @property {number} start in the profile's unit, from the left edge of the root
 * @property {number} value
 * @property {Sample[]} samples
 * @property {Frame[] | null} children until they are needed
 */

const ROW = 20;
const NARROWEST = 0.5;
const ACCOUNT_ROWS = 300;
const HINT = "Click a frame to zoom in, and one above it to zoom out. Click an account to filter.";

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const canvas = /** @type {HTMLCanvasElement} */ (element("graph"));
const search = /** @type {HTMLInputElement} */ (element("search"));
const findAccount = /** @type {HTMLInputElement} */ (element("find-account"));
const grouping = /** @type {HTMLSelectElement} */ (element("grouping"));
const reset = /** @type {HTMLButtonElement} */ (element("reset"));
const viewport = element("viewport");
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** @type {Data} */
const data = JSON.parse(element("data").textContent || "");

// Numbers

/** @param {number} value @param {string} unit */
function format(value, unit = data.unit) {
	const isTime = unit === "nanoseconds";
	const units = isTime ? ["ns", "µs", "ms", "s"] : ["B", "KiB", "MiB", "GiB", "TiB"];
	let step = 0;

	if (!isTime && unit !== "bytes")
		return value.toLocaleString("en");
	for (; value >= 999.5 && step + 1 < units.length; step++)
		value /= isTime ? 1000 : 1024;
	return `${Number(value.toPrecision(value < 1000 ? 3 : 6))} ${units[step]}`;
}

/** @param {number} part @param {number} whole */
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;

/** @param {{value: number}[]} items */
const sum = (items) => items.reduce((total, item) => total + item.value, 0);

// The profile

function readAccounts() {
	/** @type {Account[]} */
	const all = [];

	for (let at = 0; at < data.accounts.length; at += 4) {
		const [above, nameIndex, exact, partial] = data.accounts.slice(at, at + 4);
		const parent = at ? all[above] : null;
		const name = parent ? data.names[nameIndex] : "All accounts";
		/** @type {Account} */
		const account = {
			parent, name, children: [], groups: [], value: 0,
			path: !parent ? "" : parent.parent ? `${parent.path}/${name}` : name,
			exact: exact < 0 ? "" : (partial ? "≥ " : "") + format(exact, "nanoseconds"),
		};

		account.groups = !parent ? [{ name: "(no account)" }]
			: [...(parent.parent ? parent.groups : []), { name, account }];
		parent?.children.push(account);
		all.push(account);
	}
	return all;
}

function readSamples() {
	/** @type {Group[][]} */
	const labels = [];
	/** @param {number} name */
	const label = (name) => labels[name] ??= [{ name: data.names[name] || "(none)" }];
	/** @type {Sample[]} */
	const all = [];

	for (let at = 0; at < data.samples.length; at += 5) {
		const [call, owner, thread, reason, value] = data.samples.slice(at, at + 5);

		all.push({ call, account: accounts[owner], thread: label(thread), reason: label(reason), value });
		for (let a = /** @type {Account | null} */ (accounts[owner]); a; a = a.parent)
			a.value += value;
	}
	return all;
}

const accounts = readAccounts();
const samples = readSamples();

/** @type {Map<number, Int32Array>} */
const stacks = new Map();

/**
 * The names from the outermost function down to `call`.
 * @param {number} call
 */
function stackOf(call) {
	let stack = stacks.get(call);

	if (!stack) {
		const upward = [];

		for (let at = call; at; at = data.calls[2 * at])
			upward.push(data.calls[2 * at + 1]);
		stacks.set(call, stack = Int32Array.from(upward.reverse()));
	}
	return stack;
}

// Frames

let mode = data.grouping;
let filter = accounts[0];
let root = makeRoot();
let zoomed = root;
/** @type {Frame | null} */
let pointed = null;
/** @type {RegExp | null} */
let pattern = null;

/** @param {Sample} sample @returns {Group[]} */
function groupsOf(sample) {
	if (mode === "account")
		return sample.account.groups;
	return mode === "thread" ? sample.thread : mode === "reason" ? sample.reason : [];
}

/** @returns {Frame} */
function makeRoot() {
	const depth = filter.groups.length - 1;
	const kept = !filter.parent ? samples
		: samples.filter((sample) => sample.account.groups[depth] === filter.groups[depth]);
	const name = filter.parent ? `all in ${filter.path}` : "all";

	return {
		parent: null, group: { name }, name, depth: 0, start: 0, value: sum(kept), samples: kept,
		children: null,
	};
}

/** @param {Frame} frame */
function childrenOf(frame) {
	if (frame.children)
		return frame.children;

	/** @type {Map<Group | number, Frame>} */
	const found = new Map();

	for (const sample of frame.samples) {
		const groups = groupsOf(sample);
		/** @type {Group | number | undefined} */
		const key = frame.depth < groups.length ? groups[frame.depth]
			: stackOf(sample.call)[frame.depth - groups.length];

		if (key === undefined)
			continue;

		let child = found.get(key);

		if (!child) {
			const isCall = typeof key === "number";

			found.set(key, child = {
				parent: frame, group: isCall ? null : key, name: isCall ? data.names[key] : key.name,
				depth: frame.depth + 1, start: 0, value: 0, samples: [], children: null,
			});
		}
		child.samples.push(sample);
		child.value += sample.value;
	}

	let start = frame.start;

	frame.children = [...found.values()].sort((a, b) => b.value - a.value || (a.name < b.name ? -1 : 1));
	for (const child of frame.children) {
		child.start = start;
		start += child.value;
	}
	return frame.children;
}

/** @typedef {{frame: Frame, x: number, width: number}} Box */
/** @type {Box[][]} */
let rows = [];

function layOut() {
	const full = viewport.clientWidth;
	const scale = full / (zoomed.value || 1);

	rows = [];
	for (let frame = /** @type {Frame | null} */ (zoomed); frame; frame = frame.parent)
		rows[frame.depth] = [{ frame, x: 0, width: full }];
	for (let depth = zoomed.depth; rows[depth].length; depth++) {
		rows[depth + 1] = rows[depth]
			.flatMap((box) => childrenOf(box.frame).filter((frame) => frame.value * scale >= NARROWEST))
			.map((frame) => ({ frame, x: (frame.start - zoomed.start) * scale, width: frame.value * scale }));
	}
	element("extent").style.height = `${rows.length * ROW}px`;
	reset.disabled = zoomed === root;
	paint();
}

// Painting

/**
 * A steady number in [0, 1), so that a function has one colour everywhere.
 * @param {string} name
 */
function shade(name) {
	let hash = 0;

	for (let at = 0; at < name.length && at < 64; at++)
		hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
	return (hash >>> 8) % 997 / 997;
}

/**
 * Hue, saturation and lightness: cool for groups, warm for code.
 * @param {Frame} frame
 */
function colour(frame) {
	const tint = shade(frame.name);

	if (!frame.parent)
		return [215, 16, 82];
	if (pattern)
		return pattern.test(frame.name) ? [292, 80, 76] : [frame.group ? 215 : 30, 14, 86];
	if (frame.group)
		return frame.depth === 1 ? [210 + 16 * tint, 82, 74] : [172 + 26 * tint, 58, 72];
	return frame.name.startsWith("[") ? [30, 12, 78] : [10 + 36 * tint, 92, 68 + 6 * shade(`.${frame.name}`)];
}

/** @param {Box} box @param {number} y */
function paintBox({ frame, x, width }, y) {
	const [hue, saturation, lightness] = colour(frame);
	const dark = darkMode.matches;
	const ink = dark ? "#f4f6f9" : "#1c2128";
	const letters = Math.floor((width - 8) / pen.measureText("m").width);

	pen.globalAlpha = frame.depth < zoomed.depth ? 0.55 : 1;
	pen.fillStyle = dark ? `hsl(${hue} ${saturation * 0.65}% ${106 - lightness}%)`
		: `hsl(${hue} ${saturation}% ${lightness}%)`;
	pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
	pen.globalAlpha = 1;
	pen.fillStyle = pen.strokeStyle = ink;
	if (frame === pointed)
		pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
	if (letters < 3)
		return;

	const text = frame.name.length > letters ? `${frame.name.slice(0, letters - 1)}…` : frame.name;

	pen.fillText(text, x + 4, y + ROW / 2, width - 8);
}

function paint() {
	const { clientWidth: width, clientHeight: height, scrollTop } = viewport;
	const shown = Math.min(height, rows.length * ROW);

	canvas.width = Math.round(width * devicePixelRatio);
	canvas.height = Math.round(shown * devicePixelRatio);
	canvas.style.width = `${width}px`;
	canvas.style.height = `${shown}px`;
	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = "12px ui-monospace, 'DejaVu Sans Mono', monospace";
	pen.textBaseline = "middle";
	for (let depth = Math.floor(scrollTop / ROW); rows[depth] && depth * ROW < scrollTop + height; depth++)
		for (const box of rows[depth])
			paintBox(box, depth * ROW - scrollTop);
}

// Pointing, zooming and searching

/** @param {Frame} frame */
function describe(frame) {
	const self = frame.value - sum(childrenOf(frame));
	const exact = frame.group?.account?.exact;

	return `${format(frame.value)}, ${percent(frame.value, root.value)}`
		+ (zoomed !== root && frame.depth >= zoomed.depth
			? `, ${percent(frame.value, zoomed.value)} of the zoom` : "")
		+ (frame.group ? "" : `; self ${format(self)}`)
		+ (exact ? `; exact CPU ${exact}` : "");
}

/** @param {Frame | null} frame */
function point(frame) {
	if (frame !== pointed) {
		pointed = frame;
		paint();
	}
	element("details").textContent = frame ? `${frame.name}: ${describe(frame)}`
		: root.value ? HINT : "There are no samples here.";
	element("tip").hidden = true;
	canvas.style.cursor = frame ? "pointer" : "";
}

/** @param {MouseEvent} event */
function frameAt(event) {
	const row = rows[Math.floor((event.offsetY + viewport.scrollTop) / ROW)];

	return row?.find((box) => event.offsetX >= box.x && event.offsetX < box.x + box.width)?.frame ?? null;
}

/** @param {MouseEvent} event */
function hover(event) {
	const frame = frameAt(event);
	const tip = element("tip");

	point(frame);
	if (!frame)
		return;
	element("tip-name").textContent = frame.name;
	element("tip-value").textContent = describe(frame);
	tip.hidden = false;
	tip.style.left = "0";
	tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 8))}px`;
	tip.style.top = `${Math.min(event.clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
}

/** @param {Frame | null} frame */
function zoom(frame) {
	zoomed = frame ?? zoomed;
	layOut();
	point(pointed);
}

/** @param {KeyboardEvent} event */
function steer(event) {
	const from = pointed ?? zoomed;
	const row = rows[from.depth] ?? [];
	const at = row.findIndex((box) => box.frame === from);
	/** @type {Record<string, Frame | null | undefined>} */
	const moves = {
		ArrowUp: from.parent,
		ArrowDown: rows[from.depth + 1]?.find((box) => box.frame.parent === from)?.frame,
		ArrowLeft: row[at - 1]?.frame,
		ArrowRight: row[at + 1]?.frame,
		Enter: from,
	};

	if (!(event.key in moves))
		return;
	event.preventDefault();

	const to = moves[event.key] ?? from;
	const bottom = (to.depth + 1) * ROW - viewport.clientHeight;

	viewport.scrollTop = Math.max(bottom, Math.min(viewport.scrollTop, to.depth * ROW));
	point(to);
	if (event.key === "Enter")
		zoom(to);
}

/**
 * Matches the text itself, or else as a regular expression.
 * @param {string} text
 */
function compile(text) {
	const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
	const plain = new RegExp(literal, "i");

	try {
		return data.names.some((name) => plain.test(name)) ? plain : new RegExp(text, "i");
	} catch {
		return plain;
	}
}

/** A sample counts once, however many of its frames match, and whether or not they are visible. */
function highlight() {
	const wanted = pattern = search.value ? compile(search.value) : null;

	element("matches").textContent = "";
	if (wanted) {
		const named = data.names.map((name) => wanted.test(name));
		const below = new Uint8Array(data.calls.length / 2);

		for (let call = 1; call < below.length; call++)
			below[call] = below[data.calls[2 * call]] || Number(named[data.calls[2 * call + 1]]);

		const matched = sum(root.samples.filter((sample) =>
			below[sample.call] || groupsOf(sample).some((group) => wanted.test(group.name))));

		element("matches").textContent =
			matched ? `Matched ${format(matched)}, ${percent(matched, root.value)}` : "No match";
	}
	paint();
}

function rebuild() {
	mode = grouping.value;
	root = makeRoot();
	pointed = null;
	zoom(root);
	highlight();
}

// The list of accounts

/** The heaviest accounts whose path holds `text`, and the filter, in the order of the tree. */
function listedAccounts(text = "") {
	const found = accounts.filter((account) => account.path.toLowerCase().includes(text));
	const listed = new Set([accounts[0]]);

	for (const account of [filter, ...found.sort((a, b) => b.value - a.value).slice(0, ACCOUNT_ROWS)])
		for (let a = /** @type {Account | null} */ (account); a; a = a.parent)
			listed.add(a);

	/** @param {Account} account @returns {Account[]} */
	const subtree = (account) => [account, ...account.children
		.filter((child) => listed.has(child)).sort((a, b) => b.value - a.value).flatMap(subtree)];

	return { listed: subtree(accounts[0]), more: found.filter((account) => !listed.has(account)).length };
}

/** @param {Account} account */
function accountRow(account) {
	const row = document.createElement("tr");
	const choose = () => {
		filter = filter === account ? accounts[0] : account;
		element("account-rows").querySelector("[aria-current]")?.removeAttribute("aria-current");
		(filter === account ? row : element("account-rows").children[0]).setAttribute("aria-current", "true");
		rebuild();
	};

	for (const text of [account.name, format(account.value), account.exact])
		row.insertCell().textContent = text;
	row.cells[2].className = "exact";
	row.title = account.path;
	row.tabIndex = 0;
	row.style.setProperty("--depth", String(account.parent ? account.groups.length - 1 : 0));
	row.style.setProperty("--share", percent(account.value, accounts[0].value));
	if (account === filter)
		row.setAttribute("aria-current", "true");
	row.addEventListener("click", choose);
	row.addEventListener("keydown", (event) => event.key === "Enter" && choose());
	return row;
}

function showAccounts() {
	const { listed, more } = listedAccounts(findAccount.value.toLowerCase());

	element("account-rows").replaceChildren(...listed.map(accountRow));
	element("more-accounts").textContent = more ? `and ${format(more, "count")} lighter ones` : "";
}

// The page

function showFacts() {
	/** @param {string} text */
	const add = (text, warning = false) => {
		const item = element("facts").appendChild(document.createElement("li"));

		item.textContent = text;
		item.classList.toggle("warning", warning);
	};

	document.title = `${data.title} - flame graph`;
	element("title").textContent = data.title;
	add(`${format(accounts[0].value)} of ${data.type}`
		+ (data.duration > 0 ? ` in ${format(data.duration, "nanoseconds")}` : ""));
	add(`${format(data.taken, "count")} samples` + (data.sampler ? ` by the ${data.sampler} sampler` : ""));
	add(`${format(data.lost, "count")} lost`, data.lost > 0);
	add(`${format(data.truncated, "count")} truncated`, data.truncated > 0);
	if (data.merged)
		add(`calls of ${format(data.merged)} or less are merged into their callers`, true);
	if (data.start > 0)
		add(new Date(data.start / 1e6).toLocaleString());
}

function offerGroupings() {
	/** @type {Record<string, boolean>} */
	const possible = {
		account: accounts.length > 1,
		thread: samples.some((sample) => sample.thread[0].name !== "(none)"),
		reason: samples.some((sample) => sample.reason[0].name !== "(none)"),
		function: true,
	};

	for (const option of [...grouping.options])
		if (!possible[option.value])
			option.remove();
	grouping.value = possible[data.grouping] ? data.grouping : "function";
	element("accounts").hidden = !possible.account;
	element("accounts").classList.toggle("inexact", !accounts.some((account) => account.exact));
}

canvas.addEventListener("mousemove", hover);
canvas.addEventListener("mouseleave", () => point(null));
canvas.addEventListener("click", (event) => zoom(frameAt(event)));
canvas.addEventListener("keydown", steer);
viewport.addEventListener("scroll", paint);
darkMode.addEventListener("change", paint);
reset.addEventListener("click", () => zoom(root));
search.addEventListener("input", highlight);
grouping.addEventListener("change", rebuild);
findAccount.addEventListener("input", showAccounts);
document.addEventListener("keydown", (event) => {
	if (event.target instanceof HTMLInputElement)
		return;
	if (event.key === "Escape")
		zoom(root);
	if (event.key === "/") {
		event.preventDefault();
		search.focus();
	}
});

showFacts();
offerGroupings();
showAccounts();
rebuild();
new ResizeObserver(layOut).observe(viewport);
