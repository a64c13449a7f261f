// Headless Chromium over the DevTools pipe, and headless Firefox over Marionette, behind one
// interface. Neither can resolve a name, and the background services of both are off.
"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { connect } = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");

const [WIDTH, HEIGHT] = [1400, 800];

// Each has Windows' code, which Chromium needs, and WebDriver's character.
const KEYS = {
	Tab: [9, "\uE004"], Enter: [13, "\uE006"], Escape: [27, "\uE00C"], End: [35, "\uE010"],
	ArrowUp: [38, "\uE013"], ArrowRight: [39, "\uE014"], ArrowDown: [40, "\uE015"],
};

function launch(program, args, home, more = {}, pipes = []) {
	const child = spawn(program, args,
		{ stdio: ["ignore", "ignore", "ignore", ...pipes], env: { ...process.env, HOME: home, ...more } });
	const ended = once(child, "close");

	process.on("exit", () => child.kill("SIGKILL"));
	return { child, ended };
}

async function chromium(home) {
	const { child, ended } = launch("chromium", [
		"--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--remote-debugging-pipe", `--user-data-dir=${home}`, `--window-size=${WIDTH},${HEIGHT}`,
	], home, {}, ["pipe", "pipe"]);
	const waiting = new Map();
	const events = [];
	const next = (key) => new Promise((resolve) => waiting.set(key, resolve));
	let session;
	let unread = "";
	let count = 0;

	child.stdio[4].setEncoding("utf8").on("data", (chunk) => {
		const messages = (unread + chunk).split("\0");

		unread = messages.pop();
		for (const message of messages.map((text) => JSON.parse(text))) {
			if (!message.id)
				events.push(message);
			waiting.get(message.id ?? message.method)?.(message);
		}
	});

	async function send(method, params = {}) {
		child.stdio[3].write(`${JSON.stringify({ id: ++count, method, params, sessionId: session })}\0`);

		const { result, error } = await next(count);

		assert.equal(error, undefined);
		assert.equal(result.exceptionDetails, undefined);
		return result;
	}

	const load = (method, params) => Promise.all([next("Page.loadEventFired"), send(method, params)]);
	const seen = (method) => events.filter((event) => event.method === method).map((event) => event.params);
	const { targetId } = await send("Target.createTarget", { url: "about:blank" });

	session = (await send("Target.attachToTarget", { targetId, flatten: true })).sessionId;
	for (const domain of ["Page", "Runtime", "Network", "Log"])
		await send(`${domain}.enable`);
	await send("Emulation.setFocusEmulationEnabled", { enabled: true });
	return {
		open: (url) => load("Page.navigate", { url }),
		reload: () => load("Page.reload"),
		evaluate: async (expression) =>
			(await send("Runtime.evaluate", { expression, returnByValue: true })).result.value,
		async mouse(x, y, clicks) {
			for (const type of ["mouseMoved", ...clicks ? ["mousePressed", "mouseReleased"] : []])
				await send("Input.dispatchMouseEvent",
					{ type, x, y, button: type === "mouseMoved" ? "none" : "left", clickCount: 1 });
		},
		press: (key) => send("Input.dispatchKeyEvent", { type: "keyDown", key, windowsVirtualKeyCode: KEYS[key][0] }),
		type: (text) => send("Input.insertText", { text }),
		screenshot: async () => (await send("Page.captureScreenshot")).data,
		complaints: () => [
			...seen("Runtime.exceptionThrown"),
			...seen("Log.entryAdded").filter(({ entry }) => entry.level === "error"),
			...seen("Network.requestWillBeSent").map(({ request }) => request.url)
				.filter((url) => !/^(file:.*\.html$|blob:)/.test(url)),
		],
		close: () => child.stdio[3].end() && ended,
	};
}

// Marionette turns off updates, telemetry, safe browsing and the like by itself.
const FIREFOX_PREFERENCES = {
	"marionette.port": 0,
	"network.dns.disabled": true,
	"network.trr.mode": 5,
	"network.captive-portal-service.enabled": false,
	"network.connectivity-service.enabled": false,
	"services.settings.server": "data:,#remote-settings-dummy/v1",
	"dom.push.connection.enabled": false,
	"dom.ipc.processPrelaunch.enabled": false,
	"browser.newtabpage.enabled": false,
	"browser.newtab.preload": false,
	"browser.startup.page": 0,
	"fission.autostart": false,
};

async function firefox(home) {
	const portFile = `${home}/MarionetteActivePort`;

	writeFileSync(`${home}/user.js`, Object.entries(FIREFOX_PREFERENCES)
		.map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`).join(""));

	const { child, ended } = launch("firefox-esr",
		["--headless", "--marionette", "--no-remote", "--profile", home], home, {
			MOZ_DISABLE_NONLOCAL_CONNECTIONS: "1", MOZ_CRASHREPORTER_DISABLE: "1",
			MOZ_HEADLESS_WIDTH: String(WIDTH), MOZ_HEADLESS_HEIGHT: String(HEIGHT),
		});

	while (!existsSync(portFile) || !readFileSync(portFile).length) {
		assert.equal(child.exitCode ?? child.signalCode, null, "Firefox did not start");
		await sleep(50);
	}

	const socket = connect(Number(readFileSync(portFile, "utf8")), "127.0.0.1").setNoDelay();
	let unread = Buffer.alloc(0);
	let count = 0;

	// A message is its length in bytes, a colon and JSON.
	socket.on("error", () => {}).on("data", (chunk) => {
		unread = Buffer.concat([unread, chunk]);

		const start = unread.indexOf(":") + 1;
		const end = start + Number(unread.subarray(0, start - 1));

		if (start && unread.length >= end) {
			socket.emit("message", JSON.parse(unread.subarray(start, end)));
			unread = unread.subarray(end);
		}
	});

	async function send(command, params = {}) {
		const text = JSON.stringify([0, ++count, `WebDriver:${command}`, params]);

		socket.write(`${Buffer.byteLength(text)}:${text}`);

		const [[, , error, result]] = await once(socket, "message");

		assert.equal(error, null);
		return result?.value;
	}

	const act = (type, actions) => send("PerformActions", { actions: [{ type, id: type, actions }] });
	const strike = (keys) =>
		act("key", keys.flatMap((value) => [{ type: "keyDown", value }, { type: "keyUp", value }]));
	const evaluate = (expression) => send("ExecuteScript", { script: `return ${expression}` });

	await once(socket, "message");
	await send("NewSession");
	await send("SetWindowRect", { width: WIDTH, height: HEIGHT });
	return {
		open: (url) => send("Navigate", { url }),
		reload: () => send("Refresh"),
		evaluate,
		mouse: (x, y, clicks) => act("pointer", [
			// Firefox reports no move to where the pointer is already.
			...[1, 0].map((off) => ({ type: "pointerMove", x: Math.round(x) + off, y: Math.round(y) })),
			...clicks ? [{ type: "pointerDown", button: 0 }, { type: "pointerUp", button: 0 }] : [],
		]),
		press: (key) => strike([KEYS[key][1]]),
		type: (text) => strike([...text]),
		screenshot: () => send("TakeScreenshot", { full: false }),
		complaints: () => [],
		close: () => child.kill() && ended,
	};
}

module.exports = { chromium, firefox };
