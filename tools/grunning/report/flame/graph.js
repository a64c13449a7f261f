// The canvas: laying frames out, painting the rows that are in the window, and pointing at them.
"use strict";

const ROW = 20;
const NARROWEST = 0.5;
const HINT = "Click a frame to zoom in, and one above it to zoom out.";

const canvas = /** @type {HTMLCanvasElement} */ (element("graph"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
const viewport = element("viewport");
const darkMode = matchMedia("(prefers-color-scheme: dark)");

/** @typedef {{frame: Frame, x: number, width: number}} Box */
/** @type {Box[][]} */
let rows = [];
let root = makeFrame(null, { name: "" });
let zoomed = root;
/** @type {Frame | null} */
let pointed = null;
/** @type {Set<string> | null} */
let highlighted = null;

function layOut() {
	const full = viewport.clientWidth;
	const scale = full / (weight(zoomed) || 1);

	rows = [];
	for (let frame = /** @type {Frame | null} */ (zoomed); frame; frame = frame.parent)
		rows[frame.depth] = [{ frame, x: 0, width: full }];
	for (let depth = zoomed.depth; rows[depth].length; depth++) {
		rows[depth + 1] = rows[depth]
			.flatMap((box) => childrenOf(box.frame).filter((frame) => weight(frame) * scale >= NARROWEST))
			.map((frame) => ({ frame, x: (frame.start - zoomed.start) * scale, width: weight(frame) * scale }));
	}
	element("extent").style.height = `${rows.length * ROW}px`;
	paint();
}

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
 * Red for more and blue for less, at full strength for twice or half as much.
 * @param {Amounts} amounts
 */
function changeColour({ after, before }) {
	const strength = Math.min(1, 2 * Math.abs(after - before) / (Math.max(after, before) || 1));

	return [after > before ? 4 : 214, 92 * Math.sqrt(strength), 88 - 20 * strength];
}

/**
 * Hue, saturation and lightness: cool for groups, warm for code.
 * @param {Frame} frame
 */
function colour(frame) {
	const tint = shade(frame.name);

	if (highlighted && frame.parent)
		return highlighted.has(frame.name) ? [292, 80, 76] : [frame.group ? 215 : 30, 14, 86];
	if (hasBase)
		return changeColour(frame);
	if (!frame.parent)
		return [215, 16, 82];
	if (frame.group)
		return frame.depth === 1 ? [210 + 16 * tint, 82, 74] : [172 + 26 * tint, 58, 72];
	return frame.name.startsWith("[") ? [30, 12, 78] : [10 + 36 * tint, 92, 68 + 6 * shade(`.${frame.name}`)];
}

/**
 * Keeps both ends where there is room, since many names differ only in the last.
 * @param {string} name @param {number} letters
 */
function shorten(name, letters) {
	const tail = letters < 12 ? 0 : Math.floor((letters - 1) / 2);

	return name.length <= letters ? name : `${name.slice(0, letters - 1 - tail)}…${name.slice(name.length - tail)}`;
}

/** @param {Box} box @param {number} y @param {number} letterWidth */
function paintBox({ frame, x, width }, y, letterWidth) {
	const [hue, saturation, lightness] = colour(frame);
	const dark = darkMode.matches;
	const letters = Math.floor((width - 8) / letterWidth);

	pen.globalAlpha = frame.depth < zoomed.depth ? 0.55 : 1;
	pen.fillStyle = dark ? `hsl(${hue} ${saturation * 0.65}% ${106 - lightness}%)`
		: `hsl(${hue} ${saturation}% ${lightness}%)`;
	pen.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
	pen.globalAlpha = 1;
	pen.fillStyle = pen.strokeStyle = dark ? "#f4f6f9" : "#1c2128";
	if (frame === pointed)
		pen.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
	if (letters >= 3)
		pen.fillText(shorten(frame.name, letters), x + 4, y + ROW / 2, width - 8);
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

	const letterWidth = pen.measureText("m").width;

	for (let depth = Math.floor(scrollTop / ROW); rows[depth] && depth * ROW < scrollTop + height; depth++)
		for (const box of rows[depth])
			paintBox(box, depth * ROW - scrollTop, letterWidth);
}

/** @param {Frame} frame */
function describe(frame) {
	const value = weight(frame);
	const exact = frame.group?.account && exactTime(frame.group.account);
	const isWholeAccount = !hasBase && frame.after === frame.group?.account?.after;
	const parts = [`${format(value)}, ${percent(value, weight(root))}`];

	if (zoomed !== root && frame.depth >= zoomed.depth)
		parts[0] += `, ${percent(value, weight(zoomed))} of the zoom`;
	if (hasBase)
		parts.push(`from ${format(frame.before)} to ${format(frame.after)}, ${comparison(frame)}`);
	if (!frame.group && state.first === "callers")
		parts.push(`self ${format(value - sum(childrenOf(frame).filter(({ id }) => id < FIRST_WAIT)))}`);
	if (exact && isWholeAccount)
		parts.push(`exact CPU ${exact}`);
	return parts.join("; ");
}

/** @param {Frame | null} frame */
function point(frame) {
	if (frame !== pointed) {
		pointed = frame;
		paint();
	}
	element("details-name").textContent = frame ? frame.name : weight(root) ? HINT : "There are no samples here.";
	element("details-figures").textContent = frame ? `: ${describe(frame)}` : "";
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

	// Alt and Left is the browser's Back.
	if (!(event.key in moves) || event.altKey || event.metaKey)
		return;
	event.preventDefault();

	const to = moves[event.key] ?? from;
	const bottom = (to.depth + 1) * ROW - viewport.clientHeight;

	viewport.scrollTop = Math.max(bottom, Math.min(viewport.scrollTop, to.depth * ROW));
	point(to);
	if (event.key === "Enter")
		change(pathTo(to));
}

canvas.addEventListener("mousemove", hover);
canvas.addEventListener("mouseleave", () => point(null));
canvas.addEventListener("click", (event) => change(pathTo(frameAt(event) ?? zoomed)));
canvas.addEventListener("keydown", steer);
canvas.addEventListener("focus", () => point(pointed ?? zoomed));
viewport.addEventListener("scroll", paint);
darkMode.addEventListener("change", paint);
