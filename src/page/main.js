// The frame: tabs, the choice of function, the search, and the trace that all views share.

const MOST_LINKS = 12, MOST_SUGGESTIONS = 50;

// A view is made for one of its `functions`, where null stands for all. It gives its elements, and may `follow` a trace.
const views = new Map([
  ["Graph", {make: graphView, functions: graphs}],
  ["Passes", {make: passesView, functions: data.functions}],
  ["Rules", {make: rulesView, functions: [null, ...data.functions]}],
  ["Assembly", {make: assemblyView, functions: data.functions.filter(each => each.assembly)}],
  ["Memory", {make: memoryView, functions: graphs}],
  ["Profile", {make: profileView, functions: profile.length ? [null] : []}],
].filter(([, view]) => view.functions.length));

const state = {title: null, owner: null, view: null, trace: null, picked: null};

// Stays with the latest function if the view has it, and otherwise goes where the trace does.
function chooseFunction(functions) {
  const candidates = [state.owner, ...state.trace?.places.keys() ?? []];
  return candidates.find(each => functions.includes(each)) ?? functions.find(each => each.exported) ?? functions[0];
}

function show(title, chosen) {
  const {make, functions} = views.get(title), picker = byId("function");
  const owner = chosen ?? (functions[0] && chooseFunction(functions));
  const hadFocus = ["tabs", "view", "trace"].some(id => byId(id).contains(document.activeElement));
  Object.assign(state, {title, owner: owner ?? state.owner, view: make(owner)});
  for (const tab of byId("tabs").children) {
    tab.ariaSelected = tab.textContent === title;
    tab.tabIndex = tab.textContent === title ? 0 : -1;
    if (hadFocus && !tab.tabIndex) tab.focus();
  }
  picker.replaceChildren(...functions.map(each => new Option(each ? `@${each.name}` : "All functions")));
  picker.selectedIndex = functions.indexOf(owner);
  picker.hidden = functions.length < 2;
  byId("view").replaceChildren(...state.view.elements);
  byId("view").scrollTop = 0;
  state.view.follow?.();
}

function setTrace(trace) {
  state.trace = trace;
  const places = [...trace?.places.keys() ?? []], faint = text => html("span", {class: "faint"}, text);
  const shared = each => !each.graph && sharers.get(each)?.length > 1 && ` (shared by ${sharers.get(each).length})`;
  const parts = !trace ? [faint("Click a value, or press Enter on it, to trace it through the passes. Escape clears.")] : [
    trace.name && html("code", {class: "value"}, trace.name),
    trace.name && faint(`of @${trace.owner.name}`),
    trace.origin ? html("b", {}, html("bdi", {}, originText(trace.origin))) : faint("from no node"),
    places.length && faint("Follow it in"),
    places.slice(0, MOST_LINKS).map(each => html("span", {}, functionLink(each), faint(shared(each)))),
    places.length > MOST_LINKS && faint(`and ${places.length - MOST_LINKS} more`),
  ];
  byId("trace").replaceChildren(...parts.flat().filter(Boolean));
  state.view?.follow?.();
}

function findNodes(text) {
  const all = data.origins.map((_, origin) => origin).slice(1);
  return all.filter(origin => originText(origin).toLowerCase().includes(text.toLowerCase()));
}

function search({target: {value}}) {
  const found = value ? findNodes(value) : [], origin = found.find(each => originText(each) === value) ?? found[0];
  if (!origin) {
    setTrace(null);
    if (value) byId("trace").replaceChildren("No node has such a name.");
    return;
  }
  setTrace(new Trace(null, null, origin));
  if (!state.trace.places.has(state.owner)) state.owner = null;
  show(state.title);
}

function suggest({target: {value}}) {
  byId("nodes").replaceChildren(...findNodes(value).slice(0, MOST_SUGGESTIONS).map(each => new Option(originText(each))));
}

function moveBetweenTabs(event) {
  const tab = event.target[{ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling"}[event.key]];
  tab?.click();
}

function pressAnywhere(event) {
  if (event.key === "Escape") setTrace(null);
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const title = [...views.keys()][event.key - 1];
  if (title) show(title);
  if (event.key !== "/") return;
  event.preventDefault();
  byId("search").focus();
}

const codeBytes = sum(data.functions.map(each => each.bytes ?? 0));
document.title = `${data.model} \u00b7 Ingot`;
byId("model").textContent = data.model;
byId("facts").textContent = [
  data.target, kernels.length && counted(kernels.length, "group"), codeBytes && `${sizeText(codeBytes)} of code`,
  data.context && `${sizeText(data.context)} of context`, `Ingot ${data.version}`,
].filter(Boolean).join(" \u00b7 ");
fill(byId("tabs"), {onkeydown: moveBetweenTabs},
  [...views.keys()].map(title => html("button", {role: "tab", onclick: () => show(title)}, title)));
fill(byId("search"), {oninput: suggest, onchange: search}, []);
byId("function").onchange = ({target}) => show(state.title, views.get(state.title).functions[target.selectedIndex]);
document.onkeydown = pressAnywhere;
window.onresize = () => state.view.follow?.();
setTrace(null);
show([...views.keys()][0]);
