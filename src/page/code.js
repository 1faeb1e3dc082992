// A function's texts in columns. Only the lines in sight have elements.

const LINE_HEIGHT = 18;

// Of assembly, where `%` starts a register and not a value.
const isInstruction = text => text.startsWith("\t");

class Column {
  // Lines that `earlier` lacks are marked as new. `showsNodes` names each run of lines from one node.
  constructor(owner, {title, summary, lines, earlier, showsNodes}) {
    Object.assign(this, {owner, lines, showsNodes, cursor: 0, id: `text-${title}`});
    this.earlier = earlier && new Set(earlier);
    const width = most(lines.map(line => data.lines[line][0].length)) + 6;
    this.sheet = html("div", {style: `height: ${lines.length * LINE_HEIGHT}px; width: ${width}ch`});
    this.list = html("div", {
      class: "lines", role: "listbox", tabindex: 0, "aria-label": title,
      onscroll: () => this.draw(), onkeydown: event => this.press(event), onclick: event => this.click(event),
    }, this.sheet);
    this.status = html("span", {class: "faint"});
    this.element = html("section", {class: owner.graph ? "column tensors" : "column"},
      html("div", {}, html("h2", {}, title, this.status), html("p", {class: "faint", title: summary}, summary)),
      this.list);
  }

  line(row) { return data.lines[this.lines[row]]; }

  drawLine(row) {
    const [text, value, origin] = this.line(row), {trace} = state;
    const mark = trace?.mark(this.owner, value, origin), traced = trace?.owner === this.owner && trace.name;
    const words = text.replace(/^ {4}/, "  ").split(/("(?:[^"\\]|\\.)*"|%[\w.]+|@[\w.]+)/).map(word => {
      if (word[0] === "%" && !isInstruction(text))
        return html("span", {class: word === traced ? "name traced" : "name", "data-name": word}, word);
      return word[0] === "@" ? html("span", {class: "name", "data-symbol": word.slice(1)}, word) : word;
    });
    const named = this.showsNodes && origin && origin !== this.line(row - 1)?.[2];
    const classes = ["line", mark, this.earlier && !this.earlier.has(this.lines[row]) && "new",
      row === this.cursor && "cursor", text[0] === "#" && "faint"];
    return html("div", {
      class: classes.filter(Boolean).join(" "), id: `${this.id}-${row}`, role: "option", "data-row": row,
      "aria-selected": mark === "traced", title: originText(origin), style: `top: ${row * LINE_HEIGHT}px`,
    }, words, named && html("span", {class: "node"}, originText(origin)));
  }

  draw() {
    const first = Math.max(0, Math.floor(this.list.scrollTop / LINE_HEIGHT) - 10), rows = [];
    const end = Math.min(this.lines.length, first + this.list.clientHeight / LINE_HEIGHT + 20);
    for (let row = first; row < end; row++) rows.push(this.drawLine(row));
    this.sheet.replaceChildren(...rows);
    this.list.setAttribute("aria-activedescendant", `${this.id}-${this.cursor}`);
  }

  // Brings the traced value, or else its node, level with the line that was picked.
  follow() {
    const {trace} = state;
    const marks = this.lines.map(line => trace?.mark(this.owner, data.lines[line][1], data.lines[line][2]));
    const own = marks.indexOf("traced"), row = own < 0 ? marks.indexOf("related") : own;
    const related = marks.filter(Boolean).length;
    this.status.textContent = !trace ? counted(this.lines.length, "line")
      : [own >= 0 && trace.name, related && `${counted(related, "line")} marked`].filter(Boolean).join(" \u00b7 ");
    if (row >= 0 && state.picked?.column !== this) {
      this.cursor = row;
      this.list.scrollTop = row * LINE_HEIGHT - (state.picked?.height ?? this.list.clientHeight / 3);
    }
    this.draw();
  }

  pick(row, name) {
    const [text, value] = this.line(row);
    name ??= nameOf(value) ?? (!isInstruction(text) && text.match(/%[\w.]+/)?.[0]);
    if (!name) return;
    const definition = this.lines.map(line => data.lines[line]).find(line => line[1] === Number(name.slice(1)));
    this.cursor = row;
    state.picked = {column: this, height: row * LINE_HEIGHT - this.list.scrollTop};
    setTrace(new Trace(this.owner, name, definition?.[2] ?? 0));
    state.picked = null;
  }

  click({target}) {
    const row = target.closest(".line")?.dataset.row;
    const callee = data.functions.find(each => each.name === target.dataset.symbol);
    if (callee) show("Passes", callee);
    else if (row && getSelection().isCollapsed) this.pick(Number(row), target.dataset.name);
  }

  press(event) {
    const page = Math.floor(this.list.clientHeight / LINE_HEIGHT) - 1, count = this.lines.length;
    const step = {ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -count, End: count}[event.key];
    if (event.key === "Enter") this.pick(this.cursor);
    if (!step) return;
    event.preventDefault();
    this.cursor = Math.max(0, Math.min(count - 1, this.cursor + step));
    const top = this.cursor * LINE_HEIGHT;
    this.list.scrollTop = Math.min(top, Math.max(this.list.scrollTop, top - page * LINE_HEIGHT));
    this.draw();
  }
}

function assemblyColumn(owner, showsNodes) {
  const summary = `${sizeText(owner.bytes)} of code for ${data.target}`;
  return new Column(owner, {title: "assembly", summary, lines: owner.assembly, showsNodes});
}

const columnsView = (columns, ...above) => ({
  elements: [...above, html("div", {class: "columns"}, columns.map(column => column.element))],
  follow: () => columns.forEach(column => column.follow()),
});

function passesView(owner) {
  const columns = owner.texts.map(({step, lines}, i) => new Column(owner,
    {title: data.steps[step][0], summary: data.steps[step][1], lines, earlier: owner.texts[i - 1]?.lines}));
  if (owner.assembly) columns.push(assemblyColumn(owner, false));
  const buttons = columns.map(({element, list}) => html("button", {
    onclick: () => {
      element.scrollIntoView({inline: "center"});
      list.focus();
    },
  }, list.ariaLabel));
  return columnsView(columns, html("nav", {class: "passes", "aria-label": "Passes that changed the function"}, buttons));
}

const assemblyView = owner => columnsView([assemblyColumn(owner, true)]);
