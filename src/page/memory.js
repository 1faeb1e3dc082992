// The memory plan: a rectangle for each tensor, as wide as its life and as high as its bytes.

function drawPlan(owner, width, height, marked) {
  const {tensors, groups, bytes} = owner.graph, left = 64, top = 10, bottom = height - 38, shapes = [];
  const x = group => left + (width - left - 1) * group / groups.length;
  const y = offset => bottom - (bottom - top) * offset / bytes;
  for (let offset = 0; offset <= bytes; offset += 2 ** Math.ceil(Math.log2(bytes / 10))) {
    shapes.push(svg("line", {x1: left, x2: width, y1: y(offset), y2: y(offset)}),
      svg("text", {x: left - 8, y: y(offset) + 4, "text-anchor": "end"}, sizeText(offset)));
  }
  const stride = groups.length <= 30 ? 1 : 5 * Math.ceil(groups.length / 100);
  for (let group = 0; group < groups.length; group += stride)
    shapes.push(svg("text", {x: x(group + 0.5), y: bottom + 16, "text-anchor": "middle"}, String(group)));
  shapes.push(svg("text", {x: x(groups.length / 2), y: height - 4, "text-anchor": "middle"}, "groups, as they run"));

  for (const tensor of tensors.filter(each => each.bytes).sort((a, b) => a.first - b.first)) {
    const [value, origin] = tensor.value, pick = () => setTrace(new Trace(owner, nameOf(value), origin));
    const box = {x: x(tensor.first), y: y(tensor.offset + tensor.bytes)};
    box.width = x(tensor.last + 1) - box.x;
    box.height = y(tensor.offset) - box.y;
    const about = `${tensor.type} from ${originText(origin) || "no node"}: ${sizeText(tensor.bytes)} at ` +
      `${tensor.offset}, groups ${tensor.first} to ${tensor.last}${tensor.inPlace ? ", in place" : ""}`;
    const rectangle = svg("rect", {
      ...box, class: tensor.inPlace ? "in-place" : "", tabindex: 0, role: "button", onclick: pick,
      onkeydown: event => event.key === "Enter" && pick(),
    }, svg("title", {}, about));
    marked.push([rectangle, value, origin]);
    const fits = box.width > 7 * tensor.type.length + 10 && box.height > 18;
    shapes.push(rectangle, fits && svg("text", {x: box.x + 6, y: box.y + 14}, tensor.type));
  }
  return svg("svg", {width, height, role: "group", "aria-label": "Memory plan"}, shapes);
}

function memoryView(owner) {
  const {tensors, bytes, alive} = owner.graph, placed = tensors.filter(each => each.bytes);
  if (!bytes) return {elements: [note("No tensor passes through the context.")]};
  const frame = html("div", {class: "plan"}), marked = [];
  let drawnSize;
  return {
    elements: [
      note(`${counted(placed.length, "tensor")} of ${sizeText(sum(placed.map(each => each.bytes)))} in all share ` +
        `${sizeText(bytes)}. At most ${sizeText(alive)} are alive at once. A dashed one overwrites its operand.`),
      frame,
    ],
    follow() {
      const size = [frame.clientWidth, frame.clientHeight];
      if (String(size) !== drawnSize) {
        marked.length = 0;
        frame.replaceChildren(drawPlan(owner, ...size, marked));
        drawnSize = String(size);
      }
      markElements(owner, marked);
    },
  };
}
