// Which names a search matches, and how much of the profile they have.
"use strict";

/** A pattern can take years, and only a worker can be stopped. */
const PATTERN_TIMEOUT_MS = 1500;
const NAMES_SHOWN = 4;

/**
 * So `read` finds read(), btree_read() and OsRead(), but not start_thread().
 * @param {string} name @param {string} text in lower case
 */
function startsWord(name, text) {
	const lower = name.toLowerCase();

	for (let at = lower.indexOf(text); at >= 0; at = lower.indexOf(text, at + 1))
		if (!at || !/^(\p{L}\p{Ll}|\p{Lu}\p{Lu}(?!\p{Ll})|\d\d)/u.test(name.slice(at - 1, at + 2)))
			return true;
	return false;
}

/** @type {Record<string, (name: string, text: string) => boolean>} */
const MATCHERS = {
	word: startsWord,
	anywhere: (name, text) => name.toLowerCase().includes(text),
	whole: (name, text) => name.toLowerCase() === text,
};

/** The worker's whole script. */
function matchInWorker() {
	onmessage = ({ data: { names, pattern } }) => {
		const compiled = new RegExp(pattern, "i");

		postMessage(null);
		postMessage(Uint8Array.from(/** @type {string[]} */ (names), (name) => Number(compiled.test(name))));
	};
}

const workerScript = URL.createObjectURL(new Blob([`(${matchInWorker})()`], { type: "text/javascript" }));
const searchText = () => state.search.trim().toLowerCase();
let cancelSearch = () => {};

/**
 * Calls back with a flag for each name, or with what is wrong; unless a later call comes first.
 * @param {(found: Uint8Array | string) => void} done
 */
function findNames(done) {
	const text = searchText();

	cancelSearch();
	if (!text)
		return done("");
	if (state.match !== "regex")
		return done(Uint8Array.from(data.names, (name) => Number(MATCHERS[state.match](name, text))));
	try {
		RegExp(state.search);
	} catch {
		return done("Not a regular expression");
	}

	const worker = new Worker(workerScript);
	let timer = 0;
	/** @param {Uint8Array | string} found */
	const finish = (found) => {
		cancelSearch();
		done(found);
	};

	cancelSearch = () => {
		worker.onmessage = worker.onerror = null;
		worker.terminate();
		clearTimeout(timer);
	};
	worker.onerror = () => finish("The pattern could not be run");
	worker.onmessage = ({ data: found }) => found ? finish(found)
		: timer = setTimeout(finish, PATTERN_TIMEOUT_MS, "The pattern is too slow, and was stopped");
	worker.postMessage({ names: data.names, pattern: state.search });
	return done("Searching…");
}

/**
 * A sample counts once, however many of its frames match, and whether or not they are visible.
 * @param {Frame} root @param {Uint8Array} found
 */
function measure(root, found) {
	/** By call: the nearest one that matches, from itself upward. */
	const nearest = new Int32Array(data.calls.length / 2);
	/** The last sample that each name was counted for, since it may recur. */
	const countedFor = new Int32Array(found.length).fill(-1);
	const byName = new Float64Array(found.length);
	let total = 0;

	for (let call = 1; call < nearest.length; call++)
		nearest[call] = found[data.calls[2 * call + 1]] ? call : nearest[data.calls[2 * call]];
	root.samples.forEach((sample, index) => {
		const isWait = sample.wait && found[sample.wait];

		if (nearest[sample.call] || isWait)
			total += weight(sample);
		if (isWait)
			byName[sample.wait] += weight(sample);
		for (let call = nearest[sample.call]; call; call = nearest[data.calls[2 * call]]) {
			const name = data.calls[2 * call + 1];

			byName[name] += countedFor[name] === index ? 0 : weight(sample);
			countedFor[name] = index;
		}
	});
	return { total, byName };
}

/** @param {Frame} root @param {Uint8Array} found @param {Set<string>} names those found */
function describeMatches(root, found, names) {
	const whole = weight(root);
	const { total: seen, byName } = measure(root, found);
	let total = seen;
	let hasMerged = false;

	// Of a function that stacks leave out, only the total over all accounts is known.
	for (let at = 0; at < data.merged.length; at += 3) {
		const [name, after, before] = data.merged.slice(at, at + 3);

		hasMerged ||= found[name] > 0;
		if (found[name] && !state.only)
			total = Math.max(total, byName[name] = weight({ after, before }));
	}

	const ranked = [...byName.keys()].filter((name) => byName[name]).sort((a, b) => byName[b] - byName[a]);
	const inGroups = sum(root.samples.filter((sample) => groupsOf(sample).some(({ name }) => names.has(name))));
	const notes = ranked.slice(0, NAMES_SHOWN).map((name) => `${data.names[name]} ${percent(byName[name], whole)}`);
	const bound = hasMerged && (state.only || ranked.length > 1) ? "at least " : "";

	if (ranked.length > NAMES_SHOWN)
		notes.push(`and ${format(ranked.length - NAMES_SHOWN, "count")} more`);
	if (inGroups)
		notes.push(`${state.group}s so named have ${percent(inGroups, whole)}`);
	if (total)
		return { notes, summary: `Matched ${bound}${format(total)}, ${percent(total, whole)}` };
	if (hasMerged && state.only)
		return { notes, summary: "It may be among the merged calls" };
	if (state.match === "word" && !names.size && data.names.some((name) => MATCHERS.anywhere(name, searchText())))
		notes.push("Some names have it inside a word: match anywhere to see them.");
	return { notes, summary: inGroups ? "No function matches" : "No match" };
}
