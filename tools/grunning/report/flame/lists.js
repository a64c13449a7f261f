// The lists beside the graph: kinds of query over all tenants, and the tree of accounts. Each is one
// stop for Tab, within which the arrow keys move.
"use strict";

/** How many rows a list starts with: of kinds, of tenants, and below another account. */
const KINDS_SHOWN = 8;
const TENANTS_SHOWN = 30;
const CHILDREN_SHOWN = 3;

/** Small trees are listed whole, and each "more" adds this many. */
const PAGE = 100;

/** @type {Map<Account | null, number>} How many more rows were asked for: below an account, or of kinds. */
const moreRows = new Map();

/**
 * Those that changed most come first in a comparison.
 * @param {Amounts} a @param {Amounts} b
 */
const byRank = (a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before) || b.after - a.after;

/** @param {string} key @param {number} depth @param {string[]} cells @param {() => void} choose */
function makeRow(key, depth, cells, choose) {
	const row = document.createElement("tr");

	for (const text of cells)
		row.insertCell().textContent = text;
	row.dataset.key = key;
	row.tabIndex = -1;
	row.style.setProperty("--depth", String(depth));
	row.addEventListener("click", choose);
	return row;
}

/** @param {string} only @param {number} depth @param {Kind} owner */
function filterRow(only, depth, owner) {
	const share = percent(weight(owner), weight(topAccount));
	const last = hasBase ? signed(owner.after - owner.before) : exactTime(owner);
	const row = makeRow(only, depth, [owner.name, format(weight(owner)), share, last],
		() => change({ only: state.only === only ? "" : only, in: [], zoom: [] }));

	row.title = only.slice(only.indexOf(":") + 1);
	row.cells[3].className = "last";
	row.style.setProperty("--share", share.replace("<", ""));
	row.setAttribute("aria-selected", String(state.only === only));
	return row;
}

/**
 * The first of `items` and any that is `needed`, and a row that adds more.
 * @template {Amounts} T
 * @param {T[]} items @param {Account | null} owner @param {number} first @param {number} depth
 * @param {(item: T) => boolean} needed @param {(item: T) => HTMLTableRowElement[]} rowsOf
 */
function firstRows(items, owner, first, depth, needed, rowsOf) {
	const more = moreRows.get(owner) ?? 0;
	const limit = first + more + (items.length === first + more + 1 ? 1 : 0);
	const listed = items.sort(byRank).filter((item, rank) => rank < limit || needed(item));
	const left = items.length - listed.length;
	const made = listed.flatMap(rowsOf);

	if (!left)
		return made;

	const row = makeRow(`more:${owner?.path}`, depth, [`${format(left, "count")} more…`], () => {
		moreRows.set(owner, more + PAGE);
		showLists();
	});

	row.className = "more";
	row.cells[0].colSpan = 3;
	return [...made, row];
}

/** @param {string} text */
function accountRows(text) {
	const found = new Set();
	/** @param {Account} account */
	const leadsToFilter = (account) => `${state.only}/`.startsWith(`account:${account.path}/`);

	for (const account of accounts.filter(({ path }) => path.toLowerCase().includes(text)))
		for (let a = /** @type {Account | null} */ (account); a && !found.has(a); a = a.parent)
			found.add(a);

	/** @param {Account} account @param {number} depth @returns {HTMLTableRowElement[]} */
	const below = (account, depth) => firstRows(
		account.children.filter((child) => found.has(child) || leadsToFilter(child)), account,
		found.size <= PAGE ? PAGE : account === topAccount ? TENANTS_SHOWN : CHILDREN_SHOWN, depth, leadsToFilter,
		(child) => [filterRow(`account:${child.path}`, depth, child), ...below(child, depth + 1)]);
	const hasUnowned = state.only === "none" || (unowned.after + unowned.before > 0 && NO_ACCOUNT.includes(text));

	return [
		filterRow("", 0, { ...topAccount, name: topAccount.path || topAccount.name }),
		...(hasUnowned ? [filterRow("none", 0, { ...unowned, name: NO_ACCOUNT, exact: -1, partial: false })] : []),
		...below(topAccount, topAccount.parent ? 1 : 0),
	];
}

/** @param {string} text */
function kindRows(text) {
	/** @param {Kind} kind */
	const isFiltered = (kind) => state.only === `kind:${kind.name}`;
	const found = [...kinds.values()].filter((kind) => kind.name.toLowerCase().includes(text) || isFiltered(kind));

	return firstRows(found, null, KINDS_SHOWN, 0, isFiltered, (kind) => [filterRow(`kind:${kind.name}`, 0, kind)]);
}

/**
 * The focus stays on its row, or else at its place.
 * @param {HTMLElement} list @param {HTMLTableRowElement[]} made
 */
function fill(list, made) {
	const old = /** @type {HTMLElement[]} */ ([...list.children]);
	const at = old.findIndex((row) => row === document.activeElement);
	const focused = at < 0 ? undefined : old[at].className === "more" ? made[at]
		: made.find((row) => row.dataset.key === old[at].dataset.key);
	const stop = focused ?? made.find((row) => row.dataset.key === state.only) ?? made[0];

	list.replaceChildren(...made);
	stop?.setAttribute("tabindex", "0");
	if (at >= 0)
		stop?.focus({ preventScroll: true });
}

function showLists() {
	const text = state.find.trim().toLowerCase();
	const ofKinds = kindRows(text);

	element("kinds").hidden = !ofKinds.length || topAccount !== accounts[0];
	fill(element("kind-rows"), ofKinds);
	fill(element("account-rows"), accountRows(text));
}

/** @param {KeyboardEvent} event */
function moveInList(event) {
	const row = /** @type {HTMLElement} */ (event.target);
	/** @type {Record<string, Element | null | undefined>} */
	const moves = {
		ArrowUp: row.previousElementSibling, ArrowDown: row.nextElementSibling,
		Home: row.parentElement?.firstElementChild, End: row.parentElement?.lastElementChild,
		Enter: row, " ": row,
	};
	const to = /** @type {HTMLElement} */ (moves[event.key] ?? row);

	if (!(event.key in moves))
		return;
	event.preventDefault();
	row.tabIndex = -1;
	to.tabIndex = 0;
	to.focus();
	if (event.key === "Enter" || event.key === " ")
		to.click();
}

element("kind-rows").addEventListener("keydown", moveInList);
element("account-rows").addEventListener("keydown", moveInList);
