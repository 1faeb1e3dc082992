// What the compiler recorded, and what a trace finds in it. Things refer to each other by their positions.
//
//   steps      [name, summary]
//   origins    [operator, name] of a model's node, or ["", a line of IR text]; the first is null, for none
//   lines      [text, value, origin]; a value's number lasts as long as it does, within its function; 0 is none
//   functions  {name, exported, texts: [{step, lines}], assembly?: lines, bytes?, graph?: {bytes, alive, tensors, groups}}
//     tensors  {type, value: [value, origin]} with {input}, {output} or {offset, bytes, first, last, inPlace}
//     groups   {type, members: [[op, value, origin]], calls: functions, reads: tensors, writes: tensors}
//   rules      [name, text]
//   firings    [rule, count, step, function or -1]
//   profile    {kernel, nanoseconds, operations, bytes, summary}; the kernels are the groups of the exported graphs

const data = JSON.parse(byId("data").textContent);
const graphs = data.functions.filter(each => each.graph);
const kernels = graphs.filter(each => each.exported).flatMap(each => each.graph.groups);
const sharers = new Map(); // from a function to the groups that call it

for (const owner of graphs) {
  for (const group of owner.graph.groups) {
    group.owner = owner;
    group.calls = group.calls.map(position => data.functions[position]);
    for (const callee of group.calls) {
      if (!sharers.has(callee)) sharers.set(callee, []);
      sharers.get(callee).push(group);
    }
  }
}
const profile = data.profile.filter(time => kernels[time.kernel]);
for (const time of profile) kernels[time.kernel].time = time;

const nameOf = value => value ? `%${value}` : null;
const originText = origin => (data.origins[origin] ?? []).filter(Boolean).join(" ");

function originsIn(owner) {
  owner.origins ??= new Set(owner.texts.flatMap(text => text.lines.map(line => data.lines[line][2])));
  return owner.origins;
}

// A value, or with no `name` only a node. `name` is as in the text, and means something only within `owner`.
class Trace {
  constructor(owner, name, origin) {
    Object.assign(this, {owner, name, origin, value: Number(name?.slice(1))});
    // The functions that hold the node, each with the origins that stand for it there.
    this.places = new Map();
    if (!origin) return;
    for (const each of data.functions) if (originsIn(each).has(origin)) this.places.set(each, new Set([origin]));
    for (const [callee, groups] of sharers) if (!callee.graph) this.addKernel(callee, groups);
  }

  // Equal groups share a kernel, whose code has the origins of only one of them.
  addKernel(kernel, groups) {
    const positions = new Set(), origins = new Set([this.origin]);
    for (const {members} of groups) members.forEach((member, i) => member[2] === this.origin && positions.add(i));
    if (!positions.size) return;
    for (const {members} of groups) for (const i of positions) if (members[i]?.[2]) origins.add(members[i][2]);
    this.places.set(kernel, origins);
  }

  // The class of what shows a value.
  mark(owner, value, origin) {
    if (owner === this.owner && value === this.value) return "traced";
    return this.places.get(owner)?.has(origin) ? "related" : "";
  }
}
