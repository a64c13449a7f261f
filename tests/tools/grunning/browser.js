// Uses flame graphs in a browser, with a real mouse and keyboard. flame.c makes a page for each scene.
//
// usage: node browser.js chromium|firefox [SCENE]...     in the folder of SCENE.html
//
// With SCREENSHOTS set, it also writes SCENE.png. A page that has no scene is only opened.
"use strict";

const assert = require("node:assert/strict");
const { mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { setTimeout: sleep } = require("node:timers/promises");
const { pathToFileURL } = require("node:url");
const drivers = require("./drivers.js");

const HOSTILE = "</script><b>\"\\\\x1b[31m;\\x0a\\xff";
const ROW = 20;

let browser;

const evaluate = (expression) => browser.evaluate(expression);
const query = (selector) => `document.querySelector(${JSON.stringify(selector)})`;
const textOf = (selector) => evaluate(`${query(selector)}.textContent`);
const valueOf = (selector) => evaluate(`${query(selector)}.value`);
const boxOf = (selector) => evaluate(`${query(selector)}.getBoundingClientRect().toJSON()`);
const facts = () => evaluate(`${query("#facts")}.innerText`);
const fits = (selector) => evaluate(`[...document.querySelectorAll("${selector}")]
	.every((each) => each.scrollWidth <= each.clientWidth)`);
const listed = (selector) => evaluate(`[...${query(selector)}.children].map((row) =>
	row.cells ? [...row.cells].map((cell) => cell.textContent).join("|") : row.textContent)`);

async function click(selector) {
	await evaluate(`${query(selector)}.scrollIntoView({ block: "center" })`);

	const { x, y, width, height } = await boxOf(selector);

	await browser.mouse(x + width / 2, y + height / 2, true);
}

// What the page says of the frame at `share` of the width, in row `depth`.
async function frame(share, depth, clicks = false) {
	const { x, y, width } = await boxOf("#graph");

	await browser.mouse(x + share * width, y + (depth + 0.5) * ROW, clicks);
	return textOf("#details");
}

const clickFrame = (share, depth) => frame(share, depth, true);

const pixel = (share, depth) => evaluate(`[...${query("#graph")}.getContext("2d")
	.getImageData(${share} * ${query("#graph")}.width, ${depth * ROW + 2}, 1, 1).data]`);

async function type(selector, text) {
	await evaluate(`(${query(selector)}.focus(), ${query(selector)}.select())`);
	await browser.type(text);
}

const choose = (menu, value) =>
	evaluate(`Object.assign(${query(menu)}, { value: "${value}" }).dispatchEvent(new Event("change"))`);

async function search(text) {
	await type("#search", text);
	while (await textOf("#matches") === "Searching…")
		await sleep(20);
	return textOf("#matches");
}

async function travel(steps) {
	const from = await evaluate("location.hash");

	await evaluate(`history.go(${steps})`);
	while (await evaluate("location.hash") === from)
		await sleep(20);
}

// An error in a handler stops nothing that a scene would notice.
const watchErrors = () => evaluate(`addEventListener("error",
	(event) => document.documentElement.dataset.error = event.message)`);

async function open(scene, fragment = "") {
	await browser.open(`${pathToFileURL(`${scene}.html`)}${fragment}`);
	await watchErrors();
}

const scenes = {
	async shop() {
		assert.match(await facts(), /1 s of CPU time in 2 s\s+100 samples.*\s+3 lost\s+30 truncated/);

		// Tenants, then their queries, then the code.
		assert.equal(await frame(0.3, 1), "a: 600 ms, 60.0%; exact CPU 640 ms");
		assert.equal(await frame(0.5, 2), "q2: 200 ms, 20.0%; exact CPU ≥ 150 ms");
		assert.equal(await frame(0.3, 5), "step: 400 ms, 40.0%; self 400 ms");
		assert.match(await frame(0.98, 1), /^\(no account\): 40 ms/);

		await clickFrame(0.5, 2);
		assert.equal(await frame(0.05, 6), "sort: 200 ms, 20.0%, 100.0% of the zoom; self 200 ms");
		await click("#reset");
		assert.match(await frame(0.05, 5), /^step/);

		await clickFrame(0.5, 0);
		for (const key of ["ArrowDown", "ArrowRight", "Enter"])
			await browser.press(key);
		assert.match(await frame(0.05, 2), /^\[truncated\]/);
		await browser.press("Escape");
		assert.match(await frame(0.05, 2), /^q1/);

		const plain = await pixel(0.3, 4);

		assert.equal(await search("EXEC"), "Matched 600 ms, 60.0%");
		assert.deepEqual(await listed("#matched-names"), ["exec 60.0%"]);
		assert.notDeepEqual(await pixel(0.3, 4), plain);
		assert.notDeepEqual(await pixel(0.3, 4), await pixel(0.3, 5));
		assert.equal(await search("[truncated]"), "Matched 300 ms, 30.0%");
		assert.equal(await search("((("), "No match");
		await choose("#match", "regex");
		assert.equal(await textOf("#matches"), "Not a regular expression");
		assert.equal(await search("^(sort|idle)$"), "Matched 240 ms, 24.0%");

		await click("tr[title=a]");
		assert.equal(await frame(0.9, 0), "all in a: 600 ms, 100.0%");
		while (await textOf("#matches") === "Searching…")
			await sleep(20);
		assert.equal(await textOf("#matches"), "Matched 200 ms, 33.3%");
		await click("tr[title=a]");

		await choose("#group", "thread");
		assert.equal(await frame(0.3, 1), "scan: 700 ms, 70.0%");
		await choose("#group", "function");
		assert.equal(await frame(0.63, 2), `${HOSTILE}: 60 ms, 6.0%; self 60 ms`);
		assert.equal(await textOf("#tip-name"), HOSTILE);
		assert.equal(await textOf("#title"), `shop ${HOSTILE}`);
		assert.equal(await evaluate("document.querySelectorAll('b, script').length"), 3);

		// Inverted: step is called from exec, and from where nobody knows.
		await choose("#first", "callees");
		assert.equal(await frame(0.3, 1), "step: 700 ms, 70.0%");
		assert.equal(await frame(0.3, 2), "exec: 400 ms, 40.0%");
		assert.equal(await frame(0.5, 2), "[truncated]: 300 ms, 30.0%");
	},

	// The same page. Reload, Back and a link all bring back both the picture and the controls.
	async links() {
		async function assertRestored() {
			assert.equal(await frame(0.5, 0), "all in a: 600 ms, 100.0%");
			assert.equal(await frame(0.1, 2), "main: 200 ms, 33.3%, 100.0% of the zoom; self 0 ns");
			assert.equal(await textOf("#matches"), "Matched 200 ms, 33.3%");
			assert.deepEqual([await valueOf("#group"), await valueOf("#search")], ["thread", "sort"]);
			assert.equal(await evaluate(`${query("tr[aria-selected=true]")}.title`), "a");
		}

		await click("tr[title=a]");
		await choose("#group", "thread");
		await clickFrame(0.9, 2);
		await search("so");
		await browser.type("rt");
		assert.equal(await evaluate("location.hash"), "#only=account%3Aa&group=thread&in=join&zoom=main&search=sort");
		await browser.reload();
		await watchErrors();
		await assertRestored();

		await travel(-1);
		assert.deepEqual([await valueOf("#search"), await textOf("#matches")], ["", ""]);
		await travel(-2);
		assert.equal(await valueOf("#group"), "account");
		assert.match(await frame(0.1, 2), /^q1: 400 ms, 66.7%;/);
		await travel(3);
		await assertRestored();

		// One that was made for another profile.
		await open("shop", "#only=account:gone&group=reason&widths=before&match=constructor&in=a&in=gone&zoom=%");
		assert.equal(await frame(0.9, 2), "q2: 200 ms, 20.0%, 33.3% of the zoom; exact CPU ≥ 150 ms");
		assert.deepEqual([await valueOf("#group"), await valueOf("#match")], ["account", "word"]);
	},

	async names() {
		assert.equal(await search("[unknown]"), "No match");
		assert.equal(await search("read"), "Matched 8 s, 0.8%");
		assert.deepEqual(await listed("#matched-names"), ["read 0.5%", "OsRead 0.3%", "accounts so named have 89.2%"]);
		await choose("#match", "whole");
		assert.equal(await textOf("#matches"), "Matched 5 s, 0.5%");
		await choose("#match", "anywhere");
		assert.equal(await textOf("#matches"), "Matched 900 s, 90.0%");

		await type("#search", "(\\w+_?)+Exec");
		assert.equal(await textOf("#matches"), "No match");
		await choose("#match", "regex");
		assert.match(await frame(0.3, 1), /^reader: /);
		while (await textOf("#matches") === "Searching…")
			await sleep(50);
		assert.equal(await textOf("#matches"), "The pattern is too slow, and was stopped");

		// A name of 600 letters leaves the figures whole.
		assert.match(await frame(0.95, 2), /^long_.*: 100 s, 10.0%; self 100 s$/);
		assert.ok((await boxOf("#details-figures")).right <= (await boxOf("#details")).right);
		assert.ok(await fits("#details-figures"));
	},

	async tenants() {
		const tenant = (number) => `customer-with-a-long-name-that-ends-in-${number}`;
		const focused = () => evaluate("document.activeElement.id || document.activeElement.title");

		assert.deepEqual(await listed("#kind-rows"), ["report|802 s|97.6%|", "search|8 s|1.0%|", "login|4 s|0.5%|"]);
		assert.deepEqual((await listed("#account-rows")).slice(1, 4),
			["(no account)|8 s|1.0%|", `${tenant(400)}|4.03 s|0.5%|`, "report|4 s|0.5%|"]);
		assert.ok(await fits("td:first-child"));

		// Each list is one stop, and the focus shows.
		await click("#find");
		await browser.press("Tab");
		await browser.press("ArrowDown");
		assert.equal(await evaluate("getComputedStyle(document.activeElement).outlineStyle"), "solid");
		await browser.press("Enter");
		assert.equal(await focused(), "search");
		assert.equal(await frame(0.5, 0), "all of search: 8 s, 100.0%");
		await browser.press("Tab");
		await browser.press("End");
		assert.equal(await evaluate("document.activeElement.textContent"), "370 more…");
		await browser.press("Enter");
		assert.equal(await focused(), tenant(370));
		await browser.press("Tab");
		assert.equal(await focused(), "group");

		await click("tr[title='']");
		await choose("#group", "kind");
		assert.equal(await frame(0.5, 1), "report: 802 s, 97.6%");
		await click("tr[title=none]");
		assert.equal(await frame(0.5, 0), "all with no account: 8 s, 100.0%");
		await type("#find", "in-7/l");
		assert.deepEqual((await listed("#account-rows")).slice(2),
			[`${tenant(7)}|100 ms|<0.1%|`, "login|10 ms|<0.1%|"]);
	},

	async large() {
		assert.match(await facts(), /750 s of CPU time[^]*merged into their callers/);
		assert.equal(await frame(0.05, 1), "tenant-1: 100 s, 13.3%");

		// No call of d is heavy, and g499 is in no stack of the page.
		await choose("#match", "whole");
		assert.equal(await search("d"), "Matched 750 s, 100.0%");
		assert.equal(await search("g499"), "Matched 1.5 s, 0.2%");

		await type("#find", "q4999");
		await click("tr[title='tenant-9/q4999']");
		assert.equal(await frame(0.5, 4), "f99: 200 ms, 100.0%; self 0 ns");
		assert.equal(await textOf("#matches"), "It may be among the merged calls");
		await click("tr[title='']");
		await choose("#group", "function");
		assert.equal(await frame(0.5, 1), "main: 750 s, 100.0%; self 0 ns");
		await choose("#first", "callees");
		assert.equal(await frame(0.5, 1), "d: 750 s, 100.0%");
	},

	async diff() {
		const isRed = ([red, , blue]) => red > blue + 40;
		const isBlue = ([red, , blue]) => blue > red + 40;

		assert.match(await facts(), /\+100 ms \(\+11.1%\) against a base of 900 ms/);
		assert.equal(await frame(0.1, 2), "q1: 400 ms, 40.0%; from 100 ms to 400 ms, +300 ms (+300.0%)");
		assert.equal(await frame(0.7, 1), "b: 300 ms, 30.0%; from 500 ms to 300 ms, −200 ms (−40.0%)");
		assert.match(await frame(0.5, 2), /^q2: .*no change$/);
		assert.ok(isRed(await pixel(0.1, 2)) && isBlue(await pixel(0.7, 1)));
		assert.ok(!isRed(await pixel(0.5, 2)) && !isBlue(await pixel(0.5, 2)));
		assert.equal((await listed("#kind-rows"))[0], "q1|400 ms|40.0%|+300 ms");

		// What has gone is as wide as it was.
		await choose("#widths", "before");
		assert.equal(await frame(0.95, 1), "gone: 100 ms, 11.1%; from 100 ms to 0 ns, −100 ms (−100.0%)");
	},

	async callers() {
		assert.match(await facts(), /only stacks with exec/);
		assert.equal(await valueOf("#first"), "callees");
		assert.equal(await frame(0.9, 1), "exec: 600 ms, 100.0%");
		assert.equal(await frame(0.9, 2), "main: 600 ms, 100.0%");
	},

	async account() {
		assert.equal(await frame(0.5, 0), "all in a: 600 ms, 100.0%");
		assert.equal((await listed("#account-rows"))[0], "a|600 ms|100.0%|640 ms");
		assert.doesNotMatch(await evaluate("document.body.innerText"), /All accounts/);
	},

	async allocations() {
		assert.match(await facts(), /^5.25 MiB allocated in 2 s\s+about 55,085 allocations\n/);
	},

	async waits() {
		assert.match(await facts(), /^400 ms of waiting in 2 s\s+about 40 waits/);
		assert.equal(await frame(0.3, 2), "[runnable]: 300 ms, 75.0%; self 300 ms");
		assert.equal(await frame(0.9, 3), "lock: 100 ms, 25.0%; self 100 ms");
		assert.match(await frame(0.9, 4), /^\[wait:mutex\]: 100 ms/);
	},
};

async function main(name, wanted) {
	const home = mkdtempSync(`${tmpdir()}/grunning-${name}-`);

	try {
		browser = await drivers[name](home);
		for (const scene of wanted.length ? wanted : Object.keys(scenes)) {
			await open(scene);
			if (process.env.SCREENSHOTS)
				writeFileSync(`${scene}.png`, await browser.screenshot(), "base64");
			await scenes[scene]?.();
			assert.equal(await evaluate("document.documentElement.dataset.error ?? ''"), "");
			assert.deepEqual(browser.complaints(), []);
		}
	} finally {
		await browser?.close();
		rmSync(home, { recursive: true, force: true, maxRetries: 10 });
	}
}

process.exitCode = 1;
main(process.argv[2], process.argv.slice(3)).then(() => process.exit(0), (error) => {
	console.error(error);
	process.exit(1);
});
