// The profile, from the data that page.c writes: accounts, kinds of query, samples and stacks.
//
// The scripts of this folder share one scope, in the order of local.mk. Names reach the page only
// through textContent, attributes and fillText().
"use strict";

/**
 * Lists are flat, a parent precedes its children, and entry 0 is the root.
 * @typedef {object} Data
 * @property {string} title
 * @property {string} type
 * @property {string} unit
 * @property {string} counted the type of what `taken` counts
 * @property {string} sampler
 * @property {string} grouping
 * @property {string} account the path that the samples were limited to
 * @property {string} callee the function that they were limited to
 * @property {number} start
 * @property {number} duration
 * @property {number} taken
 * @property {number} lost
 * @property {number} truncated
 * @property {number} scaled whether the base was scaled to the same length of time
 * @property {string[]} names
 * @property {number[]} calls parent, name
 * @property {number[]} merged name and both totals, of each function that some stacks leave out
 * @property {number[]} accounts parent, name, exact CPU time or -1, whether that is a lower bound
 * @property {number[]} samples call, account, thread's name, reason's name, value
 * @property {number[]} base each sample's value in the base; empty if there is none
 */

/** @typedef {{after: number, before: number}} Amounts with no base, `before` is 0 */
/** @typedef {{name: string, account?: Account}} Group a frame that is no function */

/**
 * @typedef {object} AccountFields
 * @property {Account | null} parent
 * @property {Account[]} children
 * @property {string} name
 * @property {string} path
 * @property {Group[]} groups the frames that its samples go through
 * @property {number} exact CPU time, or -1
 * @property {boolean} partial
 * @typedef {AccountFields & Amounts} Account with its descendants
 */

/** @typedef {Amounts & {name: string, exact: number, partial: boolean}} Kind */

/**
 * `wait` is the name of a last frame that says why the thread waited, or 0.
 * @typedef {Amounts & {call: number, account: Account, thread: Group[], reason: Group[], wait: number}} Sample
 */

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(element("data").textContent || "");
const hasBase = data.base.length > 0;
const NO_ACCOUNT = "(no account)";

/** @param {Amounts} sum @param {Amounts} more */
function addAmounts(sum, more) {
	sum.after += more.after;
	sum.before += more.before;
}

function readAccounts() {
	/** @type {Account[]} */
	const all = [];

	for (let at = 0; at < data.accounts.length; at += 4) {
		const [above, nameIndex, exact, partial] = data.accounts.slice(at, at + 4);
		const parent = at ? all[above] : null;
		const name = parent ? data.names[nameIndex] : "All accounts";
		/** @type {Account} */
		const account = {
			parent, name, children: [], groups: [], after: 0, before: 0, exact, partial: partial > 0,
			path: !parent ? "" : parent.parent ? `${parent.path}/${name}` : name,
		};

		account.groups = !parent ? [{ name: NO_ACCOUNT }]
			: [...(parent.parent ? parent.groups : []), { name, account }];
		parent?.children.push(account);
		all.push(account);
	}
	return all;
}

function readSamples() {
	/** @type {Group[][]} */
	const labels = [];
	/** @type {number[]} */
	const waits = [0];
	/** @param {number} name */
	const label = (name) => labels[name] ??= [{ name: data.names[name] || "(none)" }];
	/** @type {Sample[]} */
	const all = [];

	for (let at = 0; at < data.samples.length; at += 5) {
		const [call, owner, thread, reason, after] = data.samples.slice(at, at + 5);
		const sample = {
			call, account: accounts[owner], thread: label(thread), reason: label(reason),
			wait: waits[reason] ??= data.names.push(`[${data.names[reason]}]`) - 1,
			after, before: data.base[at / 5] ?? 0,
		};

		all.push(sample);
		if (!owner)
			addAmounts(unowned, sample);
		for (let a = /** @type {Account | null} */ (accounts[owner]); a; a = a.parent)
			addAmounts(a, sample);
	}
	return all;
}

/**
 * Whether it is, or is below, an account of that name. Tenants are no kind.
 * @param {Account} account @param {string} name
 */
const isOfKind = (account, name) => account.groups.some((group, depth) => depth > 0 && group.name === name);

/** Accounts of one name, over all tenants. */
function findKinds() {
	/** @type {Map<string, Kind>} */
	const found = new Map();

	for (const account of accounts) {
		const { parent, name } = account;

		if (!parent?.parent || isOfKind(parent, name))
			continue;

		const kind = found.get(name) ?? { name, after: 0, before: 0, exact: -1, partial: false };

		found.set(name, kind);
		addAmounts(kind, account);
		if (account.exact >= 0)
			kind.exact = Math.max(kind.exact, 0) + account.exact;
		kind.partial ||= account.partial || account.exact < 0;
	}
	return found;
}

/** @param {{exact: number, partial: boolean}} owner */
const exactTime = ({ exact, partial }) => exact < 0 ? "" : (partial ? "≥ " : "") + format(exact, "nanoseconds");

/** The names from here on are those of waits. */
const FIRST_WAIT = data.names.length;
const unowned = { after: 0, before: 0 };
const accounts = readAccounts();
const samples = readSamples();
const kinds = findKinds();
const accountAt = new Map(accounts.map((account) => [account.path, account]));
const topAccount = accountAt.get(data.account) ?? accounts[0];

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
