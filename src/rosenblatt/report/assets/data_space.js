// Data space: each row is a point, and the weights are a line.

const margin = scene.separable ? Math.min(...scene.across.map(Math.abs)) : 0;
const hullsMeet = scene.blend !== null && scene.columns > 1 && scene.conflict.length > 2;
const scatter = allRows.map((row) => (row * 0.618034) % 1);
const acrossRange = padded(scene.across);
const acrossSpan = acrossRange[1] - acrossRange[0];
// A gap too thin to see would make separable rows look mixed.
const widening = scene.separable && !isExact ? Math.max(0, acrossSpan / 36 - margin) : 0;

function padded(values, share = 0.08) {
  const [low, high] = extent(values), room = (high - low) * share || Math.abs(high) || 1;
  return [low - room, high + room];
}

// The height is the part of each row's sum that its place across does not explain. Both
// coordinates are linear in the row, and the sum is linear in them, so the plane is an exact line.
function project(step) {
  const middle = mean(scene.across), centred = scene.across.map((value) => value - middle);
  const slope = dot(centred, sums[step]) / (dot(centred, centred) || 1), level = mean(sums[step]);
  const heights = sums[step].map((sum, row) => sum - level - slope * centred[row]);
  const isFlat = Math.max(...heights.map(Math.abs)) <= 1e-5 * scene.scales[step];
  return { heights, isFlat, plane: [slope, isFlat ? 0 : 1, level - slope * middle] };
}

const projections = isExact ? [] : steps.map((_, step) => project(step));
projections.forEach((view, step) => {
  const earlier = projections[step - 1]?.heights;
  if (view.isFlat) {
    view.heights = earlier ?? projections.find((other) => !other.isFlat)?.heights ?? scatter;
  } else if (earlier && dot(earlier, view.heights) < 0) {
    Object.assign(view, { heights: scaled(view.heights, -1), plane: view.plane.with(1, -1) });
  }
});

// Points, axes, and planes as [a, b, c] for a x + b y + c = 0.
function dataView(step) {
  const { at, from } = steps[step];
  if (scene.columns === 1) {
    const flat = (weights) => weights && [weights[0], 0, weights[1]];
    return {
      points: scene.inputs.map(([value], row) => [value, scatter[row]]),
      x: { range: padded(scene.inputs.map(([value]) => value)), title: scene.names[0] },
      y: { range: [-0.15, 1.15], ticks: [], title: "spread out for clarity" },
      plane: flat(at), earlier: flat(from), reference: flat(scene.reference),
    };
  }
  if (scene.columns === 2) {
    const [x, y] = [0, 1].map((column) => ({ range: padded(scene.inputs.map((input) => input[column]), 0.14), title: scene.names[column] }));
    x.equal = Math.abs(Math.log((x.range[1] - x.range[0]) / (y.range[1] - y.range[0]))) < Math.log(3);
    return { points: scene.inputs.map((input) => input.slice(0, 2)), x, y, plane: at, earlier: from, reference: scene.reference };
  }
  const { heights, plane } = projections[step];
  const warp = (value) => value + (widening && widening * Math.max(-1, Math.min(1, value / margin)));
  return {
    points: scene.across.map((value, row) => [value, heights[row]]),
    x: { range: acrossRange, warp, title: `distance from the ${scene.separable ? "separating" : "least-squares"} plane` },
    y: { range: padded(heights), ticks: [], title: "the rest of the rule’s weighted sum" },
    plane, reference: [1, 0, 0],
  };
}

const levelOf = (plane) => ([x, y]) => dot(plane, [x, y, 1]);

function drawPlane(pen, view) {
  const level = levelOf(view.plane);
  if (!view.plane.some(Boolean)) return pen.polygon(pen.box, "class0 side");
  const edges = widening ? [pen.box[0][0], -margin, margin, pen.box[1][0]] : [pen.box[0][0], pen.box[1][0]];
  for (let at = 1; at < edges.length; at++) {
    const strip = pen.box.map(([, y], corner) => [edges[at - (corner % 3 ? 0 : 1)], y]);
    const { kept, cut } = clip(strip, level);
    pen.polygon(kept, "class1 side");
    pen.polygon(clip(strip, (point) => -level(point)).kept, "class0 side");
    if (cut.length) pen.line(cut, "boundary");
  }
  if (view.earlier) pen.line(clip(pen.box, levelOf(view.earlier)).cut, "earlier");
  const { cut } = clip(pen.box, level);
  if (view.x.equal && cut.length) {
    const foot = scaled(plus(...cut), 0.5), length = (pen.box[1][0] - pen.box[0][0]) / 9;
    const tip = plus(foot, unit(view.plane.slice(0, 2)), length);
    pen.arrow(foot, tip, "ink");
    pen.text(plus(tip, unit(view.plane.slice(0, 2)), length / 5), "w", { style: "strong" });
  }
}

function drawProof(pen, { points, reference }) {
  if (scene.separable) {
    const level = levelOf(reference), room = Math.min(...points.map((point) => Math.abs(level(point))));
    const half = clip(pen.box, (point) => room + level(point)).kept;
    pen.polygon(clip(half, (point) => room - level(point)).kept, "band");
  }
  for (const label of hullsMeet ? [0, 1] : []) {
    const own = scene.conflict.filter((row) => labels[row] === label);
    pen.polygon(convexHull(own.map((row) => points[row])), `class${label} hull`);
  }
}

function drawDataSpace(step) {
  const view = dataView(step), { points } = view, { row: current } = steps[step];
  const pen = Pen.on("data-space", 0.86).axes(view.x, view.y);
  const size = labels.length > 400 ? 2.4 : labels.length > 60 ? 3.2 : 5.5;
  const drawRow = (row, grown, extra) => pen.mark(
    points[row], CLASS_SHAPES[labels[row]], grown, `row class${labels[row]} ${isWrong(step, row) ? "hollow" : ""} ${extra}`,
    `${scene.places[row]}: ${scene.classes[labels[row]]}`);
  drawProof(pen, view);
  drawPlane(pen, view);
  // In file order, a sorted file's second class would cover its first.
  for (const row of allRows.toSorted((a, b) => scatter[a] - scatter[b])) {
    if (row !== current) drawRow(row, size, labels.length > 400 ? "crowd" : "");
  }
  if (current !== undefined) {
    pen.mark(points[current], "circle", 11, "current");
    drawRow(current, 5.5, "");
  }
  for (const row of scene.conflict) pen.mark(points[row], "circle", row === current ? 13 : size + 4.5, "conflict");
  if (hullsMeet) {
    pen.mark([0, 1].map((axis) => dot(scene.blend, points.map((point) => point[axis]))), "diamond", 6, "meeting");
  }
}

function describeDataSpace() {
  writeKey("data-key", [
    ...scene.classes.map((name, label) => [`class ${name}`, `class${label}`, CLASS_SHAPES[label]]),
    ["hollow: wrong now", "axis", "circle"],
    ["the last mistake", "current", "circle"],
    ["the rule’s boundary", "boundary", "line"],
    isExact && ["before that mistake", "earlier", "line"],
    scene.separable && ["the gap between the classes", "band", "area"],
    scene.conflict.length && ["in the conflict", "conflict", "circle"],
    hullsMeet && ["where the classes’ hulls meet", "meeting", "diamond"],
  ]);
  byId("data-kind").textContent = isExact ? "" : `a projection of ${figure(scene.columns)} features`;
  byId("data-caption").textContent = [
    "Each row is a point, and the weights are a boundary.",
    !isExact && "The view turns at each step to keep it edge on, so every row is drawn on its true side.",
    widening && `The gap is only ${figure(2 * margin)} wide and is drawn wider, which bends the boundary.`,
    !isExact && scene.separable === null && "Classes that overlap in a projection may still be separable.",
  ].filter(Boolean).join(" ");
}
