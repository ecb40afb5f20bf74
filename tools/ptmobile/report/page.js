"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const HUES = [216, 22, 162, 282, 44, 344, 192, 104, 250, 4];
const TILE_HEADING = 21;
const byId = (id) => document.getElementById(id);

// Strings become text nodes, so no name from a file is ever read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function size(bytes) {
  if (bytes >= 999500) return `${(bytes / 1e6).toFixed(2)} MB`;
  return bytes >= 1000 ? `${(bytes / 1e3).toFixed(bytes < 1e5 ? 1 : 0)} kB` : `${bytes} B`;
}

const count = (number, one, many) => `${number} ${number === 1 ? one : many}`;
const exact = (bytes) => `${bytes.toLocaleString("en-US")} bytes`;
const percent = (bytes) => `${((100 * bytes) / report.bytes).toFixed(1)}%`;
const shortName = ({ name }) => name.split("/").slice(name.endsWith("/*") ? -3 : -1).join("/");

// A squarified treemap: fills the shorter side with a row for as long as its tiles get squarer.
function layout(nodes, x, y, width, height) {
  const scale = (width * height) / nodes.reduce((sum, node) => sum + node.bytes, 0);
  const tiles = [];
  for (let first = 0; first < nodes.length && width > 0 && height > 0; ) {
    const side = Math.min(width, height);
    let [end, area, best] = [first, 0, Infinity];
    for (; end < nodes.length; end++) {
      const square = ((area + nodes[end].bytes * scale) / side) ** 2;
      const worst = Math.max((nodes[first].bytes * scale) / square, square / (nodes[end].bytes * scale));
      if (worst > best) break;
      [area, best] = [area + nodes[end].bytes * scale, worst];
    }
    const depth = area / side;
    const column = width >= height;
    let offset = 0;
    for (const node of nodes.slice(first, end)) {
      const length = (node.bytes * scale) / depth;
      tiles.push([node, column ? [x, y + offset, depth, length] : [x + offset, y, length, depth]]);
      offset += length;
    }
    if (column) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
    first = end;
  }
  return tiles.filter(([, box]) => box[2] >= 2 && box[3] >= 2);
}

let path = [report.tree];

function open(nodes) {
  path = nodes;
  draw();
  byId("parts").scrollTop = 0;
}

// A component keeps its colour at every depth.
function paint(element, node) {
  const component = path[1] ?? node;
  const rank = report.tree.children.indexOf(component);
  element.style.setProperty("--hue", HUES[rank % HUES.length]);
  element.style.setProperty("--saturation", component.name.startsWith("Linker") ? "8%" : "56%");
  return element;
}

function tile(node, box, nested) {
  const [, , width, height] = box;
  const element = make("div", !nested && node.children ? "tile opens" : "tile");
  ["left", "top", "width", "height"].forEach((side, i) => (element.style[side] = `${box[i]}px`));
  element.title = `${node.name}\n${exact(node.bytes)}, ${percent(node.bytes)}`;
  const split = !nested && node.children && width > 56 && height > 56;
  if (width > 44 && height > 19) {
    element.append(make("b", "", shortName(node) + (split ? ` \u00b7 ${size(node.bytes)}` : "")));
    if (!split && height > 36) element.append(make("span", "", size(node.bytes)));
  }
  if (split) {
    const inner = layout(node.children, 2, TILE_HEADING, width - 6, height - TILE_HEADING - 4);
    element.append(...inner.map(([child, childBox]) => tile(child, childBox, true)));
  }
  return element;
}

function button(target, ...children) {
  const element = make("button", "", ...children);
  element.disabled = !target;
  element.onclick = () => {
    open(target);
    byId("parts").querySelector("button:enabled")?.focus({ preventScroll: true });
  };
  return element;
}

function draw() {
  const { children } = path.at(-1);
  const map = byId("map");
  byId("path").replaceChildren(
    ...path.map((node, depth) =>
      button(depth < path.length - 1 && path.slice(0, depth + 1), depth ? node.name : "Whole library"),
    ),
  );
  map.replaceChildren(
    ...layout(children, 0, 0, map.clientWidth, map.clientHeight).map(([node, box]) => {
      const element = paint(tile(node, box, false), node);
      if (node.children) element.onclick = () => open([...path, node]);
      return element;
    }),
  );
  byId("parts").replaceChildren(
    ...children.map((node) => {
      const row = button(
        node.children && [...path, node],
        paint(make("i", ""), node),
        make("span", "", shortName(node)),
        make("span", "number", size(node.bytes)),
        make("small", "number", percent(node.bytes)),
      );
      row.title = `${node.name}\n${exact(node.bytes)}`;
      return make("li", "", row);
    }),
  );
}

function bytesCell(bytes, className = "") {
  const cell = make("td", `number ${className}`, size(bytes));
  cell.title = exact(bytes);
  return cell;
}

function sourceRow({ source, operators, only, whole }) {
  const bar = make("div", "bar");
  for (const [kind, bytes] of Object.entries({ base: report.base, shared: whole - report.base - only, only })) {
    bar.appendChild(make("i", kind)).style.width = percent(bytes);
  }
  const cells = [make("td", "", source), make("td", "meter wide", bar), make("td", "number wide", `${operators}`)];
  return make("tr", "", ...cells, bytesCell(only), bytesCell(whole));
}

function operatorRow({ name, overloads, root, bytes, chain }) {
  const why = chain.slice(0, -1).join(" \u2192 ") || (root ? "a root" : "called from C++");
  const cell = make("td", "", root ? make("b", "", name) : name);
  cell.title = overloads.join("\n");
  return make("tr", "", cell, make("td", "", why), bytesCell(bytes, "mapped"));
}

const { selection } = report;
const dtypes = Object.entries(selection.dtypes);
document.title = `${report.library}: size report`;
byId("library").textContent = report.library;
byId("total").textContent = exact(report.bytes);
byId("facts").append(
  ...[
    report.architecture,
    count(selection.roots.length + selection.operators.length, "operator", "operators"),
    count(selection.roots.length, "root", "roots"),
    count(selection.classes.length, "class", "classes"),
    `${selection.dispatch} dispatch`,
    dtypes.length ? `${count(dtypes.length, "kernel", "kernels")} narrowed by a trace` : "every dtype",
    selection.quantized && "quantized kernels",
    !selection.xnnpack && "no XNNPACK",
    !selection.qnnpack && "no QNNPACK",
  ]
    .filter(Boolean)
    .map((fact) => make("li", "", fact)),
);
byId("sources").append(...report.sources.map(sourceRow));
byId("operators").append(...report.operators.map(operatorRow));
byId("dtypes").append(
  ...dtypes.map(([tag, kept]) => make("tr", "", make("td", "", tag), make("td", "", kept.join(", ") || "none"))),
);
byId("costs").hidden = !report.sources.length;
byId("narrowed").hidden = !dtypes.length;
for (const element of document.querySelectorAll(report.mapped ? ".unmapped" : ".mapped")) element.hidden = true;
byId("filter").oninput = ({ target }) => {
  for (const row of byId("operators").rows) {
    row.hidden = !row.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  }
};
addEventListener("resize", draw);
draw();
