// The data is described in contents.py. Users' text enters the page only as text nodes.
const byId = (id) => document.getElementById(id);
const bytes = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
const packed = new Blob([bytes(byId("contents").textContent)]).stream();
const graph = await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
const { items, layouts, box: [WIDTH, HEIGHT] } = graph;
const [canvas, scene, panel, search] = ["canvas", "scene", "panel", "search"].map(byId);
const MOST_LINKS = 50;

items.forEach((item, id) => Object.assign(item, { id, users: [] }));
for (const item of items) {
  item.members?.forEach((id) => (items[id].parent = item));
  item.inputs?.forEach((id) => items[id].users.push(item));
}
const root = items[graph.root];
const boxes = items.slice(0, graph.root);
const backward = boxes.filter((box) => box.grad).reverse();
// A fault of the forward pass comes before any of the backward pass, which runs in reverse.
const isSpoilt = (array) => /NaN|inf/.test(array?.table ?? array?.notes ?? "");
const faults = boxes.filter((box) => box.fault);
const firstFault = faults.find((box) => isSpoilt(box.data)) ?? faults.at(-1);

let view = root, selected = null, step = -1; // an index into `backward`, or -1 if not stepping
let camera = { x: 0, y: 0, scale: 1 };

const pathTo = (item) => (item.parent ? [...pathTo(item.parent), item] : [item]);
const hasArrived = (item) => step < 0 || (item.first ?? item.id) >= backward[step].id;
const shown = () => [...view.members, ...view.outside].map((id) => items[id]);
const shortened = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

function filled(element, attributes, children) {
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else element.setAttribute(key, value);
  }
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}
const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(canvas.namespaceURI, tag), attributes, children);
const note = (text) => html("p", { class: /(NaN|inf)$/.test(text) ? "alarm" : "" }, text);

// The graph

function drawNode(item, [x, y]) {
  const marks = { outside: item.parent !== view, fault: item.fault, selected: item === selected };
  const classes = ["node", item.role, ...Object.keys(marks).filter((key) => marks[key])];
  const single = (array) => array?.table?.flat().length === 1 && array.table[0][0];
  const delta = single(item.grad) ? `δ ${single(item.grad)}` : `max |δ| ${item.size}`;
  const about = single(item.data) || item.about || item.notes?.[0] || "";
  const title = (item.members ? "⊞ " : "") + item.title;
  return svg("g", {
    class: classes.join(" "), role: "button", tabindex: -1, "data-id": item.id, "aria-label": item.title,
    transform: `translate(${x - WIDTH / 2} ${y - HEIGHT / 2})`,
    onclick: () => select(item), ondblclick: () => enter(item),
  },
    svg("title", {}, item.title),
    svg("rect", { width: WIDTH, height: HEIGHT, rx: item.members ? 10 : 3 }),
    svg("text", { class: "title", x: 8, y: 19 }, shortened(title, 26)),
    svg("text", { x: 8, y: 37 }, shortened(about.replace(/ float\d+$/, "").replace("parameter", "param"), 18)),
    item.size && hasArrived(item) && svg("text", { class: "delta", x: WIDTH - 7, y: 37 }, delta));
}

function drawView() {
  const { centres, arrows } = layouts[view.layout], nodes = shown(), current = backward[step];
  const senders = new Set(current?.users.filter((user) => user.grad).flatMap(pathTo));
  const curves = arrows.map(([tail, head, [start, ...rest]]) => {
    const isArriving = nodes[tail] === current && senders.has(nodes[head]);
    return svg("path", { class: isArriving ? "arrow arriving" : "arrow", d: `M${start}C${rest.join(" ")}` });
  });
  scene.replaceChildren(...curves, ...nodes.map((item, at) => drawNode(item, centres[at])));
  byId("path").replaceChildren(...pathTo(view).map((group) =>
    html("button", { class: "link", onclick: () => show(group, null) }, shortened(group.title, 30))));
  byId("up").disabled = view === root;
  byId("undo").disabled = byId("stop").disabled = step < 0;
  byId("step").disabled = step === backward.length - 1;
}

function move(x, y, scale = camera.scale) {
  camera = { x, y, scale };
  scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
}

function zoom(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const scale = Math.min(4, Math.max(0.02, camera.scale * factor)), ratio = scale / camera.scale;
  move(x - (x - camera.x) * ratio, y - (y - camera.y) * ratio, scale);
}

function fit(least = 0.02) {
  const [width, height] = layouts[view.layout].size, { clientWidth, clientHeight } = canvas;
  const scale = Math.max(least, Math.min(1.2, (clientWidth - 24) / width, (clientHeight - 24) / height));
  move((clientWidth - width * scale) / 2, Math.max(12, (clientHeight - height * scale) / 2), scale);
}

function bringIntoSight(item) {
  const [x, y] = layouts[view.layout].centres[shown().indexOf(item)].map((at) => at * camera.scale);
  const placed = (offset, at, half, room) => Math.min(Math.max(offset, half - at), room - half - at);
  move(placed(camera.x, x, WIDTH * camera.scale, canvas.clientWidth),
    placed(camera.y, y, 2 * HEIGHT * camera.scale, canvas.clientHeight));
}

// The panel

function heatMap({ codes, columns, range }) {
  const cells = bytes(codes), rows = cells.length / columns, [low, high] = range.map(Number);
  const height = Math.min(170, Math.max(18, (280 * rows) / columns));
  const map = html("canvas", { width: columns, height: rows, style: `height: ${height}px` });
  const pen = map.getContext("2d"), scale = Math.max(-low, high) || 1;
  cells.forEach((code, at) => {
    const share = (low / scale) * (1 - code / 253) + (high / scale) * (code / 253);
    const colour = `rgb(${share < 0 ? "33 120 220" : "230 130 20"} / ${Math.abs(share)})`;
    pen.fillStyle = code > 253 ? "#e5004c" : colour;
    pen.fillRect(at % columns, Math.floor(at / columns), 1, 1);
  });
  return map;
}

function numbers(array) {
  if (array.table) {
    const cell = (text) => html("td", { class: /NaN|inf/.test(text) ? "alarm" : "" }, text);
    return html("table", {}, array.table.map((row) => html("tr", {}, row.map(cell))));
  }
  const most = Math.max(1, ...array.counts);
  const bar = (count) => html("div", { title: count, style: `height: ${Math.ceil((100 * count) / most)}%` });
  return [array.notes.map(note), heatMap(array), html("div", { class: "histogram" }, array.counts.map(bar)),
    html("p", { class: "ends" }, array.range.map((end) => html("span", {}, end)))];
}

function links(heading, targets, label = (item) => item.title) {
  const link = (item) => html("button", { class: "link", onclick: () => reveal(item) }, label(item));
  return targets.length > 0 && [html("h3", {}, heading), targets.slice(0, MOST_LINKS).map(link),
    targets.length > MOST_LINKS && note(`and ${targets.length - MOST_LINKS} more`)];
}

function describe(item) {
  const senders = item === backward[step] && item.users.filter((user) => user.grad);
  const value = item.data && html("section", { id: "data" }, html("h3", {}, "Value"), numbers(item.data));
  const gradient = item.grad && html("section", { id: "grad" }, html("h3", {}, "Gradient δ"),
    hasArrived(item) ? numbers(item.grad) : note("It has not arrived yet."));
  return [
    step >= 0 && html("h3", { id: "progress" }, `Backward pass: step ${step + 1} of ${backward.length}`),
    html("h2", {}, item.title),
    note([item.members ? "" : item.role, item.about].join(" ")), item.notes?.map(note),
    item.fault && html("p", { class: "alarm" }, "A NaN or an infinity arose here."),
    item.members && item !== view && html("button", { onclick: () => enter(item) }, "Open"),
    item.line && [note(item.line[0]), item.line[1] && html("pre", {}, item.line[1])],
    senders && (links("δ is the sum of what arrives from", senders) || note("The pass starts here.")),
    step < 0 ? [value, gradient] : [gradient, value],
    links("Inputs", (item.inputs ?? []).map((id) => items[id])), !senders && links("Used by", item.users),
    item === view && [html("h3", {}, "Keys"), [
      "Click a box, or press ↑ ↓, for its numbers.", "Double-click or Enter opens a ⊞ box.",
      "Backspace goes back.", "Drag or Shift + arrows pans.", "The wheel or + − zooms, and 0 fits.",
      backward.length ? "b steps through the backward pass." : "For gradients, explore a Value after backward().",
    ].map(note)],
  ];
}

function tell(...parts) {
  panel.replaceChildren(html("div", {}, parts));
  panel.scrollTop = 0;
}

// Actions

function select(item) {
  selected = item;
  for (const node of scene.querySelectorAll(".node")) {
    const isIt = Number(node.dataset.id) === item?.id;
    node.classList.toggle("selected", isIt);
    if (isIt) node.focus({ preventScroll: true });
  }
  tell(describe(item ?? view));
}

function show(group, item) {
  const isNew = group !== view;
  view = group;
  drawView();
  if (isNew) fit(0.6); // any smaller, and the text cannot be read
  if (item) bringIntoSight(item);
  else canvas.focus({ preventScroll: true });
  select(item);
}

const reveal = (item) => show(item.parent, item);
const enter = (item) => (item.members ? show(item, null) : reveal(item));

function stepTo(at) {
  step = Math.max(-1, Math.min(at, backward.length - 1));
  if (step < 0) show(view, selected);
  else reveal(backward[step]);
}

function selectNext(by) {
  const nodes = [...view.outside, ...view.members].map((id) => items[id]);
  const at = selected ? nodes.indexOf(selected) + by : Math.min(by, 0);
  show(view, nodes.at(at % nodes.length));
}

function matches() {
  const text = search.value.trim().toLowerCase();
  const found = items.filter((item) => text && item !== root && item.title.toLowerCase().includes(text));
  const isExact = (item) => item.title.toLowerCase() === text;
  return found.sort((a, b) => isExact(b) - isExact(a));
}

search.oninput = () => {
  const found = matches(), label = (item) => pathTo(item).slice(1).map((x) => x.title).join(" › ");
  if (search.value) tell(links(`${found.length} found`, found, label) || note("Nothing has that name."));
  else tell(describe(selected ?? view));
};

const actions = {
  up: () => view.parent && reveal(view), fault: () => firstFault && reveal(firstFault),
  step: () => stepTo(step + 1), undo: () => stepTo(step - 1), stop: () => stepTo(-1),
  in: () => zoom(1.25), out: () => zoom(0.8), fit: () => fit(),
};
for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
const keys = {
  Backspace: actions.up, n: actions.fault, b: actions.step, f: actions.undo, Escape: actions.stop,
  "+": actions.in, "=": actions.in, "-": actions.out, 0: actions.fit,
  "/": () => (search.focus(), search.select()), Enter: () => selected && enter(selected),
};
const directions = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

document.onkeydown = (event) => {
  const { key, target } = event, [x, y] = directions[key] ?? [];
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target === search) {
    if (key === "Enter" && matches().length) reveal(matches()[0]);
    if (key === "ArrowDown") panel.querySelector("button")?.focus();
    if (key === "Escape") canvas.focus();
    return;
  }
  if (key === "Enter" && target.tagName === "BUTTON") return;
  if (x !== undefined && event.shiftKey) move(camera.x - 60 * x, camera.y - 60 * y);
  else if (x !== undefined) selectNext(x + y);
  else if (keys[key]) keys[key]();
  else return;
  event.preventDefault();
};

canvas.onpointerdown = (down) => {
  const { x, y } = camera;
  document.onpointermove = (event) => {
    if (event.buttons) move(x + event.clientX - down.clientX, y + event.clientY - down.clientY);
    else document.onpointermove = null;
  };
};
canvas.onwheel = (event) => {
  event.preventDefault();
  const { left, top } = canvas.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY / 500), event.clientX - left, event.clientY - top);
};

byId("plain").hidden = true;
byId("app").hidden = false;
byId("fault").disabled = !firstFault;
drawView();
select(null);
// A notebook may give the frame its size only later.
new ResizeObserver(() => (fit(0.6), selected && bringIntoSight(selected))).observe(canvas);
