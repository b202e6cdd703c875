// Draws the data that html.c writes. Names come from the target: set them only as textContent.
"use strict";

const ROWS_AT_ONCE = 5000;
const BAR_HEIGHT = 20;
const NARROWEST_BAR = 0.001; // of the width
const HEATS = [["plain", ""], ["yellow", "!"], ["red", "!!"]];

const data = JSON.parse(document.getElementById("data").textContent);
const words = new Map(data.words);
const nodes = data.nodes.map(([name, parent, total, self, running, old, heat, parked, summary]) =>
	({ name, parent, total, self, running, old, heat, parked, summary, children: [] }));
const root = nodes[0];
const view = { selected: null, zoom: root, rows: [], rowLimit: ROWS_AT_ONCE, matches: [] };
const nodeOf = new WeakMap(); // by row or bar

function linkNodes() {
	Object.assign(root, { name: words.get("all"), parent: null, depth: 0, open: true });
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

	return (shrunk ? "shrunk" : HEATS[node.heat][0]) + (node.match ? " match" : "");
}

function describe(node) {
	const size = data.diff ? signed(change(node)) : spell(share(node));
	const count = say("samples", { count: node.total.toLocaleString() });

	page.summary.textContent = [node.name, node.summary, count, size].filter(Boolean).join("  ");
}

// The tree

function visibleNodes() {
	for (const node of nodes)
		node.visible = !node.parent || (node.parent.visible && node.parent.open);
	return nodes.filter(node => node.parent && node.visible);
}

// An only child stands half a step in, so that a long chain of calls stays on the screen.
function measureIndents() {
	for (const node of nodes)
		node.indent = node.depth < 2 ? 0 :
			node.parent.indent + (node.parent.children.length > 1 ? 2 : 1);
}

function drawRow(node) {
	const row = add(page.tree, "div", { className: "row " + classesOf(node) });

	row.setAttribute("role", "treeitem");
	row.setAttribute("aria-level", node.depth);
	if (node.children.length)
		row.setAttribute("aria-expanded", Boolean(node.open));
	row.classList.toggle("selected", node === view.selected);
	for (const figure of Object.values(columns))
		add(row, "span", { className: "figure", textContent: figure(node) });
	add(row, "span", { className: "mark", textContent: HEATS[node.heat][1] });
	add(row, "span", { className: "name", textContent: node.name })
		.style.marginLeft = node.indent + "ch";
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

function openHottest() {
	openAll(false);
	for (let node = root; node; node = node.children[0])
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
	node.row.scrollIntoView({ block: "nearest" });
}

function onRowClick(event) {
	const node = nodeOf.get(event.target.closest(".row"));

	// A drag that selects a name for copying also ends in a click.
	if (!node || !getSelection().isCollapsed)
		return;
	node.open = !node.open;
	select(node);
}

function onTreeKey(event) {
	const at = Math.max(view.rows.indexOf(view.selected), 0);
	const node = view.rows[at];
	const setOpen = open => Object.assign(node, { open });
	const move = {
		ArrowDown: () => view.rows[view.selected ? at + 1 : 0],
		ArrowUp: () => view.rows[at - 1],
		ArrowRight: () => node.open ? node.children[0] : setOpen(true),
		ArrowLeft: () => node.open && node.children.length ? setOpen(false) : node.parent,
		Enter: () => setOpen(!node.open),
		" ": () => setOpen(!node.open),
	}[event.key];

	if (!node || !move || event.target !== page.tree)
		return;
	event.preventDefault();

	const next = move();

	select(next && next !== root ? next : node);
}

// The flame graph, which hangs from its root

function drawBar(node, left, width, className = "") {
	const bar = add(page.flame, "div", {
		className: `bar ${classesOf(node)} ${className}`,
		textContent: node.name,
	});

	bar.style.left = 100 * left + "%";
	bar.style.width = 100 * width + "%";
	bar.style.top = node.depth * BAR_HEIGHT + "px";
	nodeOf.set(bar, node);
}

// Parked greenlets and tasks have no share of the threads' time, so no width beside them.
function drawFlame() {
	const pending = view.zoom.total ? [[view.zoom, 0]] : [];
	let deepest = view.zoom.depth;

	page.flame.replaceChildren();
	for (let node = view.zoom.parent; node; node = node.parent)
		drawBar(node, 0, 1, "above");
	while (pending.length) {
		let [node, left] = pending.pop();

		drawBar(node, left, node.total / view.zoom.total);
		deepest = Math.max(deepest, node.depth);
		for (const child of node.children.filter(child => !child.parked)) {
			const width = child.total / view.zoom.total;

			if (width >= NARROWEST_BAR)
				pending.push([child, left]);
			left += width;
		}
	}
	page.flame.style.height = (deepest + 1) * BAR_HEIGHT + "px";
}

function onBarClick(event) {
	view.zoom = nodeOf.get(event.target) || view.zoom;
	drawFlame();
}

// Search

function search() {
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
	const buttons = {
		expand: () => openAll(true),
		collapse: () => openAll(false),
		hottest: openHottest,
	};
	const box = add(nav, "input", {
		id: "search", type: "search", placeholder: words.get("search"),
		ariaLabel: words.get("search"), oninput: search, onkeydown: onSearchKey,
	});

	for (const [id, action] of Object.entries(buttons))
		add(nav, "button", { id, textContent: words.get(id) }).onclick = () => {
			action();
			drawTree();
		};
	return { search: box, found: add(nav, "span", { id: "found" }) };
}

function buildPage(body) {
	document.title = data.title;
	add(body, "h1", { textContent: data.title });

	const facts = add(body, "dl");

	for (const [name, value] of data.facts) {
		add(facts, "dt", { textContent: name });
		add(facts, "dd", { textContent: value });
	}

	const parts = addControls(add(body, "nav"));

	add(body, "h2", { textContent: words.get("tree") });
	parts.tree = add(body, "div", {
		id: "tree", role: "tree", tabIndex: 0, onclick: onRowClick, onkeydown: onTreeKey,
	});
	add(body, "h2", { textContent: words.get("flame") });
	parts.flame = add(body, "div", { id: "flame", onclick: onBarClick });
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
measureIndents();
openHottest();
drawTree();
drawFlame();
