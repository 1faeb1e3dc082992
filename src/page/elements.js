// Making elements and words. Text enters the document only as text nodes and attributes, never as markup.

function fill(node, properties, children) {
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) node[key] = value;
    else node.setAttribute(key, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

const byId = id => document.getElementById(id);
const html = (tag, properties, ...children) => fill(document.createElement(tag), properties, children);
const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
const note = text => html("p", {class: "note"}, text);
const link = (text, onclick) => html("button", {class: "link", onclick}, text);
const meter = share => html("span", {class: "meter"}, html("span", {style: `width: ${100 * share}%`}));

const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const most = numbers => numbers.reduce((largest, number) => Math.max(largest, number), 0);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function scaled(number, step, units) {
  let unit = 0;
  for (; number >= step && unit + 1 < units.length; unit++) number /= step;
  return `${number >= 100 ? Math.round(number) : Number(number.toPrecision(3))} ${units[unit]}`;
}

const sizeText = bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
const timeText = nanoseconds => scaled(nanoseconds, 1000, ["ns", "\u00b5s", "ms", "s"]);
