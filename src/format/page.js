// Draws the data that html.c writes. Names come from the target: set them only as textContent.
"use strict";

const ROWS_AT_ONCE = 5000;
const BAR_HEIGHT = 20;
const NARROWEST_BAR = 0.001; // of the width
const FEWEST_FOLDED = 3; // frames of libraries that make one bar or row
const FINDINGS_SHOWN = 3;
const ACTIVITIES = ["cpu", "queued", "lock", "io", "wait", "stopped", "idle"];
const HEATS = [["plain", ""], ["yellow", "!"], ["red", "!!"]];

const data = JSON.parse(document.getElementById("data").textContent);
const words = new Map(Object.entries(data.words));
const nodes = data.nodes.map(
	([name, summary, parent, total, self, running, old, idle, heat, parked, isIdle, library]) =>
		({ name, summary, parent, total, self, running, old, idle, heat, parked, isIdle, library,
			children: [] }));
const root = nodes[0];
const view = {
	selected: null, zoom: root, rows: [], rowLimit: ROWS_AT_ONCE, matches: [],
	withoutIdle: !data.diff && root.idle > 0 && root.idle < root.total,
};
const nodeOf = new WeakMap(); // by row or bar

function linkNodes() {
	Object.assign(root, { name: words.get("all"), parent: null, depth: 0, open: true, heat: 0 });
	for (const node of nodes.slice(1)) {
		node.parent = nodes[node.parent];
		node.depth = node.parent.depth + 1;
		node.parent.children.push(node);
	}
}

function add(parent, tag, properties = {}) {
	return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function say(key, values) {
	return words.get(key).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}

const percent = (part, whole) => whole ? 100 * part / whole : 0;
const share = (node, count = node.total) => percent(count, data.totals[node.parked]);
const oldShare = node => percent(node.old, data.oldTotals[node.parked]);
const change = node => share(node) - oldShare(node);
const spell = value => value.toFixed(1) + "%";
const signed = value => (value < 0 ? "" : "+") + spell(value);
const runShare = node =>
	data.statesKnown ? percent(node.running, node.total).toFixed(0) + "%" : "-";

const columns = data.diff ? {
	CHANGE: node => signed(change(node)),
	OLD: node => spell(oldShare(node)),
	NEW: node => spell(share(node)),
	SAMPLES: node => node.total,
} : {
	TOTAL: node => spell(share(node)),
	SELF: node => spell(share(node, node.self)),
	RUN: runShare,
	SAMPLES: node => node.total,
};

function classesOf(node) {
	const shrunk = data.diff && change(node) <= -1;
	const heat = node.isIdle && !data.diff ? "idle" : HEATS[node.heat][0];

	return (shrunk ? "shrunk" : heat) + (node.library ? " library" : "") +
		(node.match ? " match" : "");
}

function describe(node) {
	const size = data.diff ? signed(change(node)) : spell(share(node));
	const count = say("samples", { count: node.total.toLocaleString() });

	page.summary.textContent = [node.name, node.summary, count, size].filter(Boolean).join("  ");
}

// The tree

// The frames of libraries, from this one down, that only pass their samples on to the callee that
// next() gives; or null, if they are too few to fold.
function foldableRun(node, next) {
	const run = [];

	for (; node.library && !node.match && !node.unfolded && next(node); node = next(node))
		run.push(node);
	return run.length < FEWEST_FOLDED ? null : run;
}

const foldedName = run =>
	`${say("folded", { count: run.length })}: ${run[0].name} … ${run.at(-1).name}`;
const unfold = run => run.forEach(node => node.unfolded = true);
const onlyCallee = node => node.open && !node.self && node.children.length === 1 && node.children[0];

// An only child stands half a step in, so that a long chain of calls stays on the screen.
function visibleNodes() {
	for (const node of nodes) {
		const { parent } = node;
		const head = parent?.head;

		node.visible = !parent || (parent.visible && parent.open);
		node.head = head?.rowRun?.[node.depth - head.depth] === node ? head : node;
		node.rowRun = node.visible && node.head === node ? foldableRun(node, onlyCallee) : null;
		node.indent = node.depth < 2 ? 0 : head.indent + (parent.children.length > 1 ? 2 : 1);
	}
	return nodes.filter(node => node.parent && node.visible && node.head === node);
}

function drawRow(node) {
	const row = add(page.tree, "div", { className: "row " + classesOf(node) });

	row.setAttribute("role", "treeitem");
	row.setAttribute("aria-level", node.depth);
	if (node.children.length)
		row.setAttribute("aria-expanded", Boolean(looksOpen(node)));
	row.classList.toggle("selected", node === view.selected);
	for (const figure of Object.values(columns))
		add(row, "span", { className: "figure", textContent: figure(node) });
	add(row, "span", { className: "mark", textContent: HEATS[node.heat][1] });
	add(row, "span", { className: "name", textContent: node.rowRun ? foldedName(node.rowRun) : node.name })
		.style.marginLeft = node.indent + "ch";
	if (node.isIdle && !node.parent.isIdle)
		add(row, "span", { className: "tag", textContent: words.get("idle") });
	nodeOf.set(row, node);
	node.row = row;
}

function drawTree() {
	view.rows = visibleNodes();
	view.rowLimit = Math.max(view.rowLimit, view.rows.indexOf(view.selected) + 1);
	page.tree.replaceChildren();

	const heading = add(page.tree, "div", { className: "heading" });
	const left = view.rows.length - view.rowLimit;

	for (const key of Object.keys(columns))
		add(heading, "span", { className: "figure", textContent: words.get(key) });
	view.rows.slice(0, view.rowLimit).forEach(drawRow);
	if (!view.rows.length)
		add(page.tree, "p", { textContent: words.get("none") });
	if (left > 0)
		add(page.tree, "button", { textContent: say("more", { count: left }), onclick: showMore });
}

function showMore() {
	view.rowLimit += ROWS_AT_ONCE;
	drawTree();
}

function openAll(open) {
	for (const node of nodes)
		node.open = open || node === root;
}

// In a diff the first child is the one that changed most.
function hottestChild(node) {
	const atWork = child => child.parked ? 0 : child.total - child.idle;

	if (data.diff || root.idle === root.total)
		return node.children[0];
	return node.children.reduce((best, child) => atWork(child) > atWork(best) ? child : best,
		node.children[0]);
}

function openHottest() {
	openAll(false);
	for (let node = root; node; node = hottestChild(node))
		node.open = true;
}

function openDownTo(node) {
	for (let above = node.parent; above; above = above.parent)
		above.open = true;
}

function select(node) {
	view.selected = node;
	openDownTo(node);
	drawTree();
	describe(node);
	node.head.row.scrollIntoView({ block: "nearest" });
}

// A row of folded frames is open underneath, so opening it means showing those.
function setOpen(node, open) {
	if (node.rowRun && open)
		unfold(node.rowRun);
	node.open = open;
	return node;
}

const looksOpen = node => node.open && !node.rowRun;

function onRowClick(event) {
	const node = nodeOf.get(event.target.closest(".row"));

	// A drag that selects a name for copying also ends in a click.
	if (!node || !getSelection().isCollapsed)
		return;
	select(setOpen(node, !looksOpen(node)));
}

function onTreeKey(event) {
	const at = Math.max(view.rows.indexOf(view.selected), 0);
	const node = view.rows[at];
	const move = {
		ArrowDown: () => view.rows[view.selected ? at + 1 : 0],
		ArrowUp: () => view.rows[at - 1],
		ArrowRight: () => looksOpen(node) ? node.children[0] : setOpen(node, true),
		ArrowLeft: () =>
			looksOpen(node) && node.children.length ? setOpen(node, false) : node.parent.head,
		Enter: () => setOpen(node, !looksOpen(node)),
		" ": () => setOpen(node, !looksOpen(node)),
	}[event.key];

	if (!node || !move || event.target !== page.tree)
		return;
	event.preventDefault();

	const next = move();

	select(next && next !== root ? next : node);
}

// The flame graph, which hangs from its root

// Parked goroutines and tasks have no share of the threads' time, so no width beside them.
const sizeOf = node => node.parked ? 0 : node.total - (view.withoutIdle ? node.idle : 0);

function drawBar(node, level, left, width, { className = "", text = node.name } = {}) {
	const bar = add(page.flame, "div", {
		className: `bar ${classesOf(node)} ${className}`,
		textContent: node === root && view.withoutIdle ? words.get("atWork") : text,
	});

	bar.style.left = 100 * left + "%";
	bar.style.width = 100 * width + "%";
	bar.style.top = level * BAR_HEIGHT + "px";
	nodeOf.set(bar, node);
}

const mainCallee = node => node.children.find(child => sizeOf(child) >= 0.99 * sizeOf(node));

// Draws the bar of a node, or of the run of frames that it starts. Returns the last node drawn.
function drawFrames(node, level, left, width) {
	const run = node.run = node === view.zoom ? null : foldableRun(node, mainCallee);

	drawBar(node, level, left, width, run ? { className: "folded", text: foldedName(run) } : {});
	return run ? run.at(-1) : node;
}

function drawFlame() {
	const whole = sizeOf(view.zoom);
	const pending = whole ? [[view.zoom, view.zoom.depth, 0]] : [];
	let deepest = view.zoom.depth;

	page.flame.replaceChildren();
	for (let node = view.zoom.parent; node; node = node.parent) {
		node.run = null;
		drawBar(node, node.depth, 0, 1, { className: "above" });
	}
	while (pending.length) {
		let [node, level, left] = pending.pop();

		deepest = Math.max(deepest, level);
		for (const child of drawFrames(node, level, left, sizeOf(node) / whole).children) {
			const width = sizeOf(child) / whole;

			if (width >= NARROWEST_BAR)
				pending.push([child, level + 1, left]);
			left += width;
		}
	}
	page.flame.style.height = (deepest + 1) * BAR_HEIGHT + "px";
}

function onBarClick(event) {
	const node = nodeOf.get(event.target);

	if (node?.run)
		unfold(node.run);
	else if (node)
		view.zoom = node;
	drawFlame();
}

function onIdleChange(event) {
	view.withoutIdle = event.target.checked;
	if (!sizeOf(view.zoom))
		view.zoom = root;
	drawFlame();
}

// Findings

function addFinding(parent, finding, open) {
	const box = add(parent, "details", { className: finding.grave ? "finding grave" : "finding", open });
	const line = add(box, "summary");

	add(line, "b", { textContent: finding.id });
	add(line, "span", { textContent: ` ${finding.subject}: ${finding.text}` });
	add(box, "p", { textContent: finding.evidence });
	add(box, "p", { textContent: finding.remedy });
}

function addFindings(body) {
	const rest = data.findings.slice(FINDINGS_SHOWN);

	data.findings.slice(0, FINDINGS_SHOWN).forEach((finding, i) => addFinding(body, finding, !i));
	if (!rest.length)
		return;

	const more = add(body, "details");

	add(more, "summary", { textContent: say("moreFindings", { count: rest.length }) });
	rest.forEach(finding => addFinding(more, finding, false));
}

// The timeline and the threads

const groupName = group => (group.name ?? "-") + (group.threads > 1 ? ` ×${group.threads}` : "");
const seconds = value => Number(value.toFixed(3)) + "s";

function addLegend(parent) {
	const legend = add(parent, "div", { className: "legend" });

	for (const activity of ACTIVITIES) {
		add(legend, "span", { className: "swatch doing-" + activity });
		add(legend, "span", { textContent: activity });
	}
}

function addLane(grid, name) {
	add(grid, "div", { className: "label", textContent: name, title: name });
	return add(grid, "div", { className: "lane" });
}

// The text of a span names its time as the flags that select it.
function addSpan(lane, from, to, className, texts) {
	const { start, cell, cells } = data.timeline;
	const text = [...texts, `--from ${seconds(from)} --to ${seconds(to)}`].filter(Boolean).join("  ");
	const span = add(lane, "div", { className: "span " + className, ariaLabel: text });

	span.style.left = percent(from - start, cell * cells) + "%";
	span.style.width = percent(to - from, cell * cells) + "%";
	span.onmouseover = () => page.summary.textContent = text;
}

function addTimeline(body) {
	const { start, cell, cells, lanes, moreLanes } = data.timeline;

	add(body, "h2", { textContent: words.get("timeline") });
	addLegend(body);

	const grid = add(body, "div", { id: "timeline" });
	const axis = addLane(grid, "");

	axis.className = "axis";
	for (let i = 0; i <= 4; i++)
		add(axis, "span", { textContent: seconds(start + i * cell * cells / 4) });
	for (const { id, subject, text, first, last } of data.findings.slice(0, FINDINGS_SHOWN))
		addSpan(addLane(grid, `${id}: ${subject}`), first, Math.max(last, first + cell),
			"finding-span", [text]);
	for (const each of lanes) {
		const lane = addLane(grid, groupName(each));

		for (const [first, length, activity, sustained, place] of each.spans)
			addSpan(lane, start + first * cell, start + (first + length) * cell,
				`doing-${activity}${sustained ? "" : " brief"}`, [each.name, activity, place]);
	}
	if (moreLanes)
		add(body, "p", { textContent: say("moreGroups", { count: moreLanes }) });
}

function addGroup(table, group) {
	const row = add(table, "tr");
	const shareOf = count => percent(count, group.total);

	add(row, "td", { textContent: groupName(group) });

	const mix = add(add(row, "td"), "div", { className: "mix" });
	const doings = add(row, "td");

	for (const activity of ACTIVITIES.filter(activity => group.counts[activity]))
		add(mix, "div", {
			className: "doing-" + activity,
			title: `${activity} ${spell(shareOf(group.counts[activity]))}`,
		}).style.width = shareOf(group.counts[activity]) + "%";
	for (const { count, activity, wait, peer, place } of group.doings) {
		const line = add(doings, "div", { className: activity === "idle" ? "doing idle" : "doing" });
		const what = [activity, wait !== activity && wait, peer].filter(Boolean).join(" ");

		add(line, "span", { className: "figure", textContent: spell(shareOf(count)) });
		add(line, "span", { textContent: ["", what, place].join("  ") });
	}
}

function addThreads(body) {
	add(body, "h2", { textContent: words.get("threads") });
	if (!data.timeline)
		addLegend(body);

	const table = add(body, "table", { id: "threads" });
	const heading = add(table, "tr", { className: "heading" });

	for (const key of ["THREAD", "DOING", "MOSTLY"])
		add(heading, "th", { textContent: words.get(key) });
	data.threads.forEach(group => addGroup(table, group));
	if (data.moreThreads)
		add(body, "p", { textContent: say("moreGroups", { count: data.moreThreads }) });
}

// Search

function onSearch() {
	const wanted = page.search.value.toLowerCase();
	let samples = 0;

	for (const node of nodes.slice(1)) {
		node.match = wanted !== "" && node.name.toLowerCase().includes(wanted);
		node.withinMatch = node.parent.match || node.parent.withinMatch;
		if (node.match && !node.withinMatch && !node.parked)
			samples += node.total;
	}
	view.matches = nodes.filter(node => node.match);
	if (wanted)
		openAll(false);
	else
		openHottest();
	view.matches.forEach(openDownTo);
	page.found.textContent = wanted &&
		say("found", { count: view.matches.length, share: spell(share(root, samples)) });
	drawTree();
	drawFlame();
}

function onSearchKey(event) {
	const { matches, selected } = view;

	if (event.key === "Enter" && matches.length)
		select(matches[(matches.indexOf(selected) + 1) % matches.length]);
}

// The page

function addControls(nav) {
	const search = add(nav, "input", {
		id: "search", type: "search", placeholder: words.get("search"),
		ariaLabel: words.get("search"), oninput: onSearch, onkeydown: onSearchKey,
	});

	if (view.withoutIdle) {
		const label = add(nav, "label");

		add(label, "input", { id: "idle", type: "checkbox", checked: true, onchange: onIdleChange });
		label.append(say("withoutIdle", { share: spell(share(root, root.idle)) }));
	}
	return { search, found: add(nav, "span", { id: "found" }) };
}

function addTree(body) {
	const buttons = {
		expand: () => {
			openAll(true);
			unfold(nodes);
		},
		collapse: () => openAll(false),
		hottest: openHottest,
	};
	const line = add(body, "div", { className: "controls" });

	add(line, "h2", { textContent: words.get("tree") });
	for (const [id, action] of Object.entries(buttons))
		add(line, "button", { id, textContent: words.get(id) }).onclick = () => {
			action();
			drawTree();
		};
	return add(body, "div", {
		id: "tree", role: "tree", tabIndex: 0, onclick: onRowClick, onkeydown: onTreeKey,
	});
}

function addFacts(body) {
	add(body, "h2", { textContent: words.get("about") });

	const facts = add(body, "dl");

	if (data.path) {
		add(facts, "dt", { textContent: words.get("file") });
		add(facts, "dd", { id: "path", textContent: data.path });
	}
	for (const [name, value] of data.facts) {
		add(facts, "dt", { textContent: name });
		add(facts, "dd", { textContent: value });
	}
}

function buildPage(body) {
	const header = add(body, "header");

	document.title = data.title;
	add(header, "h1", { textContent: data.title });
	add(header, "span", { textContent: data.brief });
	if (data.notes)
		add(header, "button", { id: "notes", textContent: say("notes", { count: data.notes }) })
			.onclick = () => body.querySelector("dl").scrollIntoView();
	addFindings(body);
	if (data.lead)
		add(body, "p", { id: "lead", textContent: data.lead });

	const nav = add(body, "nav", { className: "controls" });

	add(nav, "h2", { textContent: words.get("flame") });

	const parts = addControls(nav);

	parts.flame = add(body, "div", { id: "flame", onclick: onBarClick });
	parts.tree = addTree(body);
	if (data.timeline)
		addTimeline(body);
	if (data.threads.length)
		addThreads(body);
	addFacts(body);
	parts.summary = add(body, "div", { id: "summary", textContent: words.get("hint") });
	return parts;
}

const page = buildPage(document.body);

document.body.onmouseover = event => {
	const node = nodeOf.get(event.target.closest(".row, .bar"));

	if (node)
		describe(node);
};
linkNodes();
openHottest();
drawTree();
drawFlame();
