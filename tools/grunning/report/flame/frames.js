// The tree of frames for a filter, a grouping and a direction.
//
// Frames are made from the samples when they first become wide enough to see, so the cost follows
// what is on the screen and not the profile's size.
"use strict";

/**
 * @typedef {object} FrameFields
 * @property {Frame | null} parent
 * @property {Group | null} group
 * @property {string} name
 * @property {number} id of a function's name, or -1
 * @property {number} depth
 * @property {number} start in the profile's unit, from the left edge of the root
 * @property {Sample[]} samples
 * @property {Frame[] | null} children until they are needed
 * @typedef {FrameFields & Amounts} Frame
 */

const TRUNCATED = data.names.indexOf("[truncated]");

/** C++'s parameters may have been left out. */
const isCallee = data.names.map((name) => name === data.callee || name.startsWith(`${data.callee}(`));

const NO_KIND = [{ name: "(no query)" }];
const kindGroups = new Map([...kinds.keys()].map((name) => [name, [{ name }]]));

/** @param {Sample} sample @returns {Group[]} */
function groupsOf(sample) {
	if (state.group === "account")
		return sample.account.groups;
	if (state.group === "kind")
		return kindGroups.get(sample.account.groups[1]?.name) ?? NO_KIND;
	return state.group === "thread" ? sample.thread : state.group === "reason" ? sample.reason : [];
}

/**
 * The name that is `at` frames below the sample's groups. A wait's reason ends its stack, and
 * stands for one that is wholly unknown.
 * @param {Sample} sample @param {number} at @returns {number | undefined}
 */
function nameAt(sample, at) {
	const stack = stackOf(sample.call);
	const known = sample.wait && stack.length === 1 && stack[0] === TRUNCATED ? 0 : stack.length;
	let length = known + (sample.wait && (state.group !== "reason" || !known) ? 1 : 0);

	if (state.first === "callees" && data.callee)
		length = stack.findIndex((name) => isCallee[name]) + 1 || length;
	if (at >= length)
		return undefined;

	const index = state.first === "callees" ? length - 1 - at : at;

	return index < known ? stack[index] : sample.wait;
}

/** @returns {[string, (sample: Sample) => boolean]} the root's name, and which samples are in it */
function readFilter() {
	const name = state.only.slice(state.only.indexOf(":") + 1);
	const account = state.only && accountAt.get(name) || topAccount;
	const depth = account.groups.length - 1;

	if (state.only === "none")
		return ["all with no account", (sample) => !sample.account.parent];
	if (state.only.startsWith("kind:"))
		return [`all of ${name}`, (sample) => isOfKind(sample.account, name)];
	if (!account.parent)
		return ["all", () => true];
	return [`all in ${account.path}`, (sample) => sample.account.groups[depth] === account.groups[depth]];
}

/** @param {Frame | null} parent @param {Group | number} key @returns {Frame} */
function makeFrame(parent, key) {
	const isCall = typeof key === "number";

	return {
		parent, group: isCall ? null : key, name: isCall ? data.names[key] : key.name, id: isCall ? key : -1,
		depth: parent ? parent.depth + 1 : 0, start: 0, after: 0, before: 0, samples: [], children: null,
	};
}

function makeRoot() {
	const [name, keeps] = readFilter();
	const frame = makeFrame(null, { name });

	frame.samples = samples.filter(keeps);
	frame.samples.forEach((sample) => addAmounts(frame, sample));
	return frame;
}

/** @param {Frame} frame */
function childrenOf(frame) {
	if (frame.children)
		return frame.children;

	/** @type {Map<Group | number, Frame>} */
	const found = new Map();

	for (const sample of frame.samples) {
		const groups = groupsOf(sample);
		const key = frame.depth < groups.length ? groups[frame.depth] : nameAt(sample, frame.depth - groups.length);

		if (key === undefined)
			continue;

		const child = found.get(key) ?? makeFrame(frame, key);

		found.set(key, child);
		child.samples.push(sample);
		addAmounts(child, sample);
	}

	let start = frame.start;

	frame.children = [...found.values()].sort((a, b) => weight(b) - weight(a) || (a.name < b.name ? -1 : 1));
	for (const child of frame.children) {
		child.start = start;
		start += weight(child);
	}
	return frame.children;
}

/**
 * The state's fields that zoom to the frame.
 * @param {Frame} frame
 */
function pathTo(frame) {
	const frames = [];

	for (let at = frame; at.parent; at = at.parent)
		frames.unshift(at);
	return {
		in: frames.filter((each) => each.group).map((each) => each.name),
		zoom: frames.filter((each) => !each.group).map((each) => each.name),
	};
}

/**
 * As far down the state's path as there are frames to be seen.
 * @param {Frame} frame the root
 */
function followPath(frame) {
	for (const [at, name] of [...state.in, ...state.zoom].entries()) {
		const child = childrenOf(frame).find((each) => each.name === name && !each.group === (at >= state.in.length));

		if (!child || !weight(child))
			break;
		frame = child;
	}
	return frame;
}
