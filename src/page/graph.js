// The groups from top to bottom as they run. Each result holds a lane in the margin until its last reader.

const ROW_HEIGHT = 56, LANE_WIDTH = 16, MOST_LANES = 20, MOST_LISTED_OPS = 8;

function graphRows({tensors, groups}) {
  const ports = role => tensors.flatMap((tensor, i) => role in tensor
    ? [{role, tensor, reads: role === "output" ? [i] : [], writes: role === "input" ? [i] : []}] : []);
  const rows = [
    ...ports("input"),
    ...groups.map((group, number) => ({group, number, reads: group.reads, writes: group.writes})),
    ...ports("output"),
  ];
  const writers = tensors.map(() => []), busyUntil = [];
  rows.forEach((row, i) => {
    row.position = row.end = i;
    row.sources = new Set(row.reads.flatMap(tensor => writers[tensor]));
    for (const source of row.sources) source.end = i;
    for (const tensor of row.writes) writers[tensor].push(row);
  });
  for (const row of rows) {
    const free = busyUntil.findIndex(end => end <= row.position);
    row.lane = free < 0 ? Math.min(busyUntil.length, MOST_LANES - 1) : free;
    busyUntil[row.lane] = Math.max(row.end, busyUntil[row.lane] ?? 0);
  }
  return rows;
}

function drawEdges(rows, width) {
  const x = row => (row.lane + 0.5) * LANE_WIDTH, y = row => (row.position + 0.5) * ROW_HEIGHT;
  const edge = (from, to) => {
    const bend = y(to) - ROW_HEIGHT / 3;
    return `M${x(from)} ${y(from)}V${y(to) - ROW_HEIGHT * 0.7}C${x(from)} ${bend} ${x(to)} ${bend} ${x(to)} ${y(to)}`;
  };
  return svg("svg", {width, height: rows.length * ROW_HEIGHT, "aria-hidden": true},
    svg("path", {d: rows.flatMap(row => [...row.sources].map(source => edge(source, row))).join("")}),
    rows.map(row => svg("circle", {cx: x(row), cy: y(row), r: 4, class: row.group ? "" : "port"})));
}

// [label, value] for each op, or in a long list for the last of each kind.
function labelOps(members) {
  if (members.length <= MOST_LISTED_OPS) return members;
  return [...new Set(members.map(([op]) => op))].map(op => {
    const alike = members.filter(member => member[0] === op);
    return [alike.length > 1 ? `${op}\u00d7${alike.length}` : op, alike.at(-1)[1]];
  });
}

// A part for each run of ops from one node. `marked` gains [element, value, origin] for whatever a trace may mark.
function drawGroup(group, marked) {
  const parts = [];
  for (const member of group.members) {
    if (parts.at(-1)?.[0][2] === member[2]) parts.at(-1).push(member);
    else parts.push([member]);
  }
  return html("div", {class: "group"}, parts.map(members => {
    const origin = members[0][2], buttons = labelOps(members).map(([label, value]) => {
      const button = html("button", {onclick: () => setTrace(new Trace(group.owner, nameOf(value), origin))}, label);
      marked.push([button, value, 0]);
      return button;
    });
    const part = html("div", {class: "part"}, buttons, html("p", {title: originText(origin)}, originText(origin)));
    marked.push([part, 0, origin]);
    return part;
  }));
}

function markElements(owner, marked) {
  for (const [element, value, origin] of marked) {
    const mark = state.trace?.mark(owner, value, origin);
    for (const name of ["traced", "related"]) element.classList.toggle(name, mark === name);
  }
  const first = selector => byId("view").querySelector(selector);
  (first(".traced") ?? first(".related"))?.scrollIntoView({block: "nearest"});
}

const functionLink = callee => link(`@${callee.name}`, () => show("Passes", callee));

function moveBetweenRows(event) {
  const side = {ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling"}[event.key];
  const button = side && event.target.closest(".row")[side]?.querySelector("button");
  if (!button) return;
  event.preventDefault();
  button.focus();
}

function graphView(owner) {
  const {groups} = owner.graph, rows = graphRows(owner.graph), marked = [];
  const margin = (most(rows.map(row => row.lane)) + 1) * LANE_WIDTH;
  const slowest = most(profile.map(time => time.nanoseconds));
  const cells = ({group, number, role, tensor}) => [
    html("span", {class: "faint"}, group ? String(number) : role),
    group ? drawGroup(group, marked) : html("b", {}, tensor[role]),
    html("code", {class: "faint"}, (group ?? tensor).type),
    group && html("span", {class: "calls"}, group.calls.map(functionLink)),
    group?.time && [html("span", {class: "time"}, timeText(group.time.nanoseconds)),
      meter(group.time.nanoseconds / slowest)],
  ];
  return {
    elements: [
      note(`${counted(sum(groups.map(group => group.members.length)), "op")} fused into ` +
        `${counted(groups.length, "group")}, in the order in which they run. Each box is one kernel.`),
      html("div", {class: "graph", onkeydown: moveBetweenRows}, drawEdges(rows, margin),
        rows.map(row => html("div", {class: "row", style: `margin-left: ${margin}px`}, ...cells(row)))),
    ],
    follow: () => markElements(owner, marked),
  };
}
