// The rules that fired, and the profile.

// The first `numeric` columns hold numbers.
function table(headings, numeric, rows) {
  const cells = (tag, items) => html("tr", {}, items.map((item, i) => html(tag, i < numeric ? {class: "number"} : {}, item)));
  return html("table", {}, html("thead", {}, cells("th", headings)), html("tbody", {}, rows.map(row => cells("td", row))));
}

// Of one function, or with none of all.
function rulesView(owner) {
  const tallies = data.rules.map(([name, text]) => ({name, text, count: 0, steps: new Set()}));
  for (const [rule, count, step, position] of data.firings) {
    if (owner && data.functions[position] !== owner) continue;
    tallies[rule].count += count;
    tallies[rule].steps.add(data.steps[step][0]);
  }
  const fired = tallies.filter(rule => rule.count).sort((a, b) => b.count - a.count);
  return {
    elements: [
      note(`${counted(fired.length, "rule")} fired ${counted(sum(fired.map(rule => rule.count)), "time")}.`),
      table(["Times", "Rule", "Pass", "Source"], 1, fired.map(({name, text, count, steps}) => [
        count.toLocaleString("en"), html("code", {}, text), [...steps].join(", "), html("span", {class: "faint"}, name),
      ])),
    ],
  };
}

function profileView() {
  const times = [...profile].sort((a, b) => b.nanoseconds - a.nanoseconds), marked = [];
  const total = sum(times.map(time => time.nanoseconds));
  const rate = (amount, nanoseconds) => (nanoseconds ? amount / nanoseconds : 0).toFixed(1);
  const rows = times.map(({kernel, nanoseconds, operations, bytes, summary}) => {
    const {members, calls, owner} = kernels[kernel], origins = new Set(members.map(member => member[2]).filter(Boolean));
    const nodes = [...origins].map(origin => {
      marked.push([link(originText(origin), () => setTrace(new Trace(owner, null, origin))), 0, origin]);
      return marked.at(-1)[0];
    });
    return [String(kernel), timeText(nanoseconds), `${rate(100 * nanoseconds, total)}%`,
      meter(nanoseconds / times[0].nanoseconds), rate(operations, nanoseconds), sizeText(bytes),
      rate(bytes, nanoseconds), [html("code", {}, summary), html("div", {}, nodes)], calls.map(functionLink)];
  });
  return {
    elements: [
      note(`${counted(times.length, "kernel")} take ${timeText(total)} in all. The slowest come first.`),
      table(["Kernel", "Time", "Share", "", "GFLOP/s", "Moved", "GB/s", "Work and nodes", "Code"], 7, rows),
    ],
    follow: () => markElements(kernels[times[0].kernel].owner, marked),
  };
}
