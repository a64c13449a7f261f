// Uses a flame graph in headless Chromium with a real mouse and keyboard, over the DevTools pipe.
//
// usage: node browser.js SCENE PAGE [SCREENSHOT]     The scenes' profiles are made in reports.c.
"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { pathToFileURL } = require("node:url");

const HOSTILE = "</script><b>\"\\\\x1b[31m;\\x0a\\xff";
const ROW = 20;

const [scene, page, screenshot] = process.argv.slice(2);
const home = mkdtempSync(`${tmpdir()}/grunning-chromium-`);
const chromium = spawn("chromium", [
	"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
	"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
	"--remote-debugging-pipe", `--user-data-dir=${home}`, "--window-size=1400,800",
], { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"], env: { ...process.env, HOME: home } });

const replies = new Map();
const events = [];
let session;
let unread = "";

chromium.stdio[4].setEncoding("utf8").on("data", (chunk) => {
	const messages = (unread + chunk).split("\0");

	unread = messages.pop();
	for (const message of messages.map((text) => JSON.parse(text))) {
		if (!message.id)
			events.push(message);
		replies.get(message.id ?? message.method)?.(message);
	}
});

const next = (key) => new Promise((resolve) => replies.set(key, resolve));

async function send(method, params = {}) {
	const id = replies.size + 1;

	chromium.stdio[3].write(`${JSON.stringify({ id, method, params, sessionId: session })}\0`);

	const { result, error } = await next(id);

	assert.equal(error, undefined);
	assert.equal(result.exceptionDetails, undefined);
	return result;
}

const evaluate = async (expression) =>
	(await send("Runtime.evaluate", { expression, returnByValue: true, awaitPromise: true })).result.value;
const query = (selector) => `document.querySelector(${JSON.stringify(selector)})`;
const textOf = (selector) => evaluate(`${query(selector)}.innerText`);
const boxOf = (selector) => evaluate(`${query(selector)}.getBoundingClientRect().toJSON()`);

async function mouse(x, y, ...types) {
	for (const type of ["mouseMoved", ...types])
		await send("Input.dispatchMouseEvent",
			{ type, x, y, button: type === "mouseMoved" ? "none" : "left", clickCount: 1 });
}

async function click(selector) {
	const { x, y, width, height } = await boxOf(selector);

	await mouse(x + width / 2, y + height / 2, "mousePressed", "mouseReleased");
}

// What the page says of the frame at `share` of the width, in row `depth`.
async function frame(share, depth, ...types) {
	const { x, y, width } = await boxOf("#graph");

	await mouse(x + share * width, y + (depth + 0.5) * ROW, ...types);
	return textOf("#details");
}

const clickFrame = (share, depth) => frame(share, depth, "mousePressed", "mouseReleased");
const press = (key) => send("Input.dispatchKeyEvent", { type: "keyDown", key });

const pixel = (share, depth) => evaluate(`[...${query("#graph")}.getContext("2d")
	.getImageData(${share} * ${query("#graph")}.width, ${depth * ROW + 2}, 1, 1).data]`);

async function type(selector, text) {
	await click(selector);
	await evaluate(`${query(selector)}.select()`);
	await send("Input.insertText", { text });
}

const group = (by) => evaluate(`${query("#grouping")}.value = "${by}";
	${query("#grouping")}.dispatchEvent(new Event("change"))`);

const scenes = {
	async shop() {
		assert.match(await textOf("#facts"), /1 s of cpu in 2 s\s+100 samples.*\s+3 lost\s+30 truncated/);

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
			await press(key);
		assert.match(await frame(0.05, 2), /^\[truncated\]/);
		await press("Escape");
		assert.match(await frame(0.05, 2), /^q1/);

		const plain = await pixel(0.3, 4);

		await type("#search", "EXEC");
		assert.equal(await textOf("#matches"), "Matched 600 ms, 60.0%");
		assert.notDeepEqual(await pixel(0.3, 4), plain);
		assert.notDeepEqual(await pixel(0.3, 4), await pixel(0.3, 5));
		await type("#search", "[truncated]");
		assert.equal(await textOf("#matches"), "Matched 300 ms, 30.0%");
		await type("#search", "(((");
		assert.equal(await textOf("#matches"), "No match");
		await type("#search", "^(sort|idle)$");
		assert.equal(await textOf("#matches"), "Matched 240 ms, 24.0%");

		await click("tr[title=a]");
		assert.equal(await frame(0.9, 0), "all in a: 600 ms, 100.0%");
		assert.equal(await textOf("#matches"), "Matched 200 ms, 33.3%");
		await click("tr[title=a]");

		await group("thread");
		assert.equal(await frame(0.3, 1), "scan: 700 ms, 70.0%");
		await group("function");
		assert.equal(await frame(0.63, 2), `${HOSTILE}: 60 ms, 6.0%; self 60 ms`);
		assert.equal(await textOf("#tip-name"), HOSTILE);
		assert.equal(await textOf("#title"), `shop ${HOSTILE}`);
		assert.equal(await evaluate("document.querySelectorAll('b, script').length"), 3);
	},

	async large() {
		assert.match(await textOf("#facts"), /750 s of cpu[^]*merged into their callers/);
		assert.equal(await frame(0.05, 1), "tenant-1: 100 s, 13.3%");
		await type("#find-account", "q4999");
		await click("tr[title='tenant-9/q4999']");
		assert.equal(await frame(0.5, 4), "f99: 200 ms, 100.0%; self 0 ns");
		await click("tr[title='']");
		await group("function");
		assert.equal(await frame(0.5, 1), "main: 750 s, 100.0%; self 0 ns");
	},

	// For a screenshot of any page.
	look: () => frame(0.2, 2),
};

async function main() {
	const { targetId } = await send("Target.createTarget", { url: "about:blank" });
	const url = pathToFileURL(page).href;
	const seen = (method) => events.filter((event) => event.method === method).map((event) => event.params);

	session = (await send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
	for (const domain of ["Page", "Runtime", "Network", "Log"])
		await send(`${domain}.enable`);
	assert.equal((await send("Page.navigate", { url })).errorText, undefined);
	while (!await evaluate(`location.protocol === "file:" && document.readyState === "complete"`))
		continue;
	await scenes[scene]();
	if (screenshot)
		writeFileSync(screenshot, (await send("Page.captureScreenshot")).data, "base64");

	assert.deepEqual(seen("Runtime.exceptionThrown"), []);
	assert.deepEqual(seen("Log.entryAdded").filter(({ entry }) => entry.level === "error"), []);
	assert.deepEqual(seen("Network.requestWillBeSent").map(({ request }) => request.url), [url]);
}

process.exitCode = 1;
chromium.on("close", () => rmSync(home, { recursive: true, force: true, maxRetries: 10 }));
main().then(() => { process.exitCode = 0; }, console.error).finally(() => chromium.stdio[3].end());
