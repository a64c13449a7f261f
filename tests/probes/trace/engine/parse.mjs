// Prints, as JSON, the tracks and arrows that Chrome's DevTools find in a trace.
//
// usage: node parse.mjs ENGINE_FOLDER TRACE.json
import { pathToFileURL } from "node:url";

const [folder, file] = process.argv.slice(2);
const { analyzeTrace } = await import(pathToFileURL(`${folder}/analyze-trace.mjs`).href);
const { Meta, Renderer, Flows } = (await analyzeTrace(file)).parsedTrace.data;

// Only what is in a thread's tree gets drawn.
function slices(thread) {
	return [...thread.tree.roots].map((node) => node.entry).filter((entry) => entry.dur > 0);
}

const tracks = [];
for (const [pid, { threads }] of Renderer.processes) {
	for (const thread of threads.values()) {
		tracks.push({
			group: Meta.processNames.get(pid).args.name,
			name: thread.name,
			count: slices(thread).length,
			slices: slices(thread).map(({ name, dur }) => `${name} ${dur}`).join(),
		});
	}
}

function place({ pid, tid, ts }) {
	return `${Renderer.processes.get(pid).threads.get(tid).name} at ${ts}`;
}

const arrows = Flows.flows.map((flow) => flow.map(place).join(" to "));

console.log(JSON.stringify({ tracks, arrows }));
