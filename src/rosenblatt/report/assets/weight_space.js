// Weight space: each row is a plane through the origin, and the weights are a point.

const isSolid = scene.columns === 2;
const MOST_PLANES = 40;
const nearestRows = allRows.toSorted((a, b) => tightness(a) - tightness(b));
const shownPlanes = [...new Set([...scene.conflict, ...nearestRows])].slice(0, MOST_PLANES);
const lengths = steps.map(({ at }) => norm(at)), longest = Math.max(...lengths);
const targetInView = scene.target !== null && norm(scene.target) < scene.reach;
const camera = { yaw: isSolid ? 0.55 - Math.atan2(-scene.reference[1], scene.reference[0]) : 0, pitch: 0.4 };

function tightness(row) {
  return Math.abs(scene.along[row]) / Math.sqrt(scene.squares[row]);
}

// A long run starts far too small to see, so the view pulls back as the weights grow.
function reachAt(step) {
  const soFar = Math.max(...lengths.slice(0, Math.max(step, 1) + 1));
  const halvings = steps.length > 60 && soFar ? Math.floor(Math.log2(longest / soFar)) : 0;
  return (byId("close-up").checked ? 1.15 * longest : scene.reach) / 2 ** halvings;
}

// The rows' normals in the slice through the reference weights and those of this step.
function slicedNormals(step) {
  const isOffAxis = ({ at }) => at[1] > 1e-5 * norm(at);
  const shown = isOffAxis(steps[step]) ? step : steps.findIndex(isOffAxis);
  return scene.along.map((along, row) => {
    const off = shown < 0 ? 0 : (sums[shown][row] - steps[shown].at[0] * along) / steps[shown].at[1];
    return scaled([along, off], signOf(row));
  });
}

function drawPath(pen, step, normal, reach) {
  const { at, from } = steps[step], origin = scaled(at, 0);
  pen.line(steps.slice(0, step + 1).map((each) => each.at), "path");
  pen.mark(steps[0].at, "circle", 3, "axis");
  if (normal) {
    // In a slice the normal is only the shadow of the input, so its length means little.
    const length = isExact ? Math.min(Math.max(norm(normal), reach / 10), reach) : reach / 7;
    pen.arrow(origin, scaled(unit(normal), length), "input");
    pen.arrow(from, at, "ink");
  }
  if (targetInView && reach === scene.reach) pen.mark(scene.target, "star", 7, "target");
  pen.mark(at, "circle", 5, "weights");
  pen.text(at, "w", { dx: 10, dy: -7, style: "strong" });
}

function drawFlat(step) {
  const reach = reachAt(step), { row: current } = steps[step];
  const normals = isExact ? scene.inputs.map((input, row) => scaled(input, signOf(row))) : slicedNormals(step);
  const target = targetInView && reach === scene.reach ? [scaled(scene.target, 1.2)] : [];
  const shown = [[0, 0], scaled(steps.at(-1).at, reach / scene.reach), ...target];
  shown.push(...steps.map(({ at }) => at).filter((at) => norm(at) <= reach));
  const [x, y] = [0, 1].map((axis) => plus(extent(shown.map((point) => point[axis])), [-0.18, 0.18], reach));
  const titles = isExact ? [`weight on ${scene.names[0]}`, "bias"]
    : [`along the ${scene.separable ? "separating" : "least-squares"} weights`, "away from them"];
  const pen = Pen.on("weight-space", 0.86).axes({ range: x, title: titles[0], equal: true }, { range: y, title: titles[1] });
  const inside = (row, room = 0) => (point) => dot(normals[row], point) - room;
  if (current !== undefined) pen.polygon(clip(pen.box, inside(current)).kept, "current-plane lid");
  for (const [style, share] of scene.separable ? [["feasible", 0], ["generous", 1]] : []) {
    pen.polygon(allRows.reduce((region, row) => clip(region, inside(row, share * scene.squares[row])).kept, pen.box), style);
  }
  for (const row of shownPlanes) pen.line(clip(pen.box, inside(row)).cut, `class${labels[row]} case ${labels.length > 20 ? "crowd" : ""}`);
  if (current !== undefined) pen.line(clip(pen.box, inside(current)).cut, "current-plane");
  drawPath(pen, step, normals[current], reach);
}

// Where a plane through the origin meets the sphere of this radius.
function rim(normal, radius) {
  const [a, b, c] = unit(normal);
  const first = unit(Math.abs(c) < 0.9 ? [-b, a, 0] : [0, -c, b]);
  const second = [b * first[2] - c * first[1], c * first[0] - a * first[2], a * first[1] - b * first[0]];
  return Array.from({ length: 97 }, (_, at) =>
    plus(scaled(first, radius * Math.cos(at * Math.PI / 48)), second, radius * Math.sin(at * Math.PI / 48)));
}

// A ball round the origin, the path and the cone, in units of the reach. The view stays on it.
function findSpotlight() {
  const cone = scene.solids.feasible?.lid.flat() ?? [];
  if (!cone.length) return { centre: [0, 0, 0], radius: 1 };
  const points = [[0, 0, 0], ...cone, ...steps.map(({ at }) => scaled(at, 1 / (1.15 * longest)))];
  const centre = [0, 1, 2].map((axis) => mean(extent(points.map((point) => point[axis]))));
  const radius = Math.max(...points.map((point) => norm(plus(point, centre, -1))));
  return { centre, radius };
}

const spotlight = isSolid && findSpotlight();

function drawSolid(step) {
  const reach = reachAt(step), { row: current } = steps[step], { yaw, pitch } = camera;
  const right = [Math.cos(yaw), Math.sin(yaw), 0], level = [Math.sin(yaw), -Math.cos(yaw), 0];
  const up = plus([0, 0, Math.cos(pitch)], level, -Math.sin(pitch));
  const toward = plus([0, 0, Math.sin(pitch)], level, Math.cos(pitch));
  const pen = Pen.on("weight-space", 0.84), pixels = (pen.height / 2 - 14) / (reach * spotlight.radius);
  pen.place = (point) => {
    const offset = plus(point, spotlight.centre, -reach);
    return [pen.width / 2 + pixels * dot(offset, right), pen.height / 2 - pixels * dot(offset, up)];
  };

  pen.polygon(rim(toward, reach), "frame");
  for (const row of shownPlanes) {
    const circle = rim(scene.inputs[row], reach).slice(1), isNear = (point) => dot(point, toward) > -1e-9 * reach;
    const first = Math.max(0, circle.findIndex((point, at) => isNear(point) && !isNear(circle.at(at - 1))));
    pen.line([...circle.slice(first), ...circle.slice(0, first)].filter(isNear), `class${labels[row]} case`);
  }
  if (current !== undefined) pen.polygon(rim(scene.inputs[current], reach), "current-plane");
  for (const [style, { walls, lid }] of Object.entries(scene.solids)) {
    if (style === "generous" && reach < scene.reach) continue;
    const corners = [...walls, ...lid].flat().map((corner) => pen.place(scaled(corner, reach)));
    pen.pixels("polygon", convexHull(corners), `${style} lid`);
    for (const wall of walls) pen.polygon(wall.map((corner) => scaled(corner, reach)), `${style} wall`);
  }
  // The axes stand in a corner, where their names cannot cover the path.
  const corner = new Pen(pen.node, (point) => [62 + 30 * dot(point, right), pen.height - 48 - 30 * dot(point, up)]);
  ["w1", "w2", "bias"].forEach((name, axis) => {
    const end = [0, 0, 0].with(axis, 1);
    corner.arrow([0, 0, 0], end, "axis");
    corner.text(scaled(end, 1.4), name);
  });
  pen.mark([0, 0, 0], "circle", 1.2, "ink");
  new Pen(pen.node).text([pen.width - 6, pen.height - 12], `sphere of radius ${figure(reach)}`, { anchor: "end" });
  drawPath(pen, step, current !== undefined && scaled(scene.inputs[current], signOf(current)), reach);
}

const drawWeightSpace = isSolid ? drawSolid : drawFlat;

function makeTurnable(redraw) {
  const svg = byId("weight-space");
  const turn = (right, down) => {
    camera.yaw -= right / 120;
    camera.pitch = Math.max(-1.55, Math.min(1.55, camera.pitch + down / 120));
    redraw();
  };
  let last = null;
  svg.classList.add("turnable");
  svg.tabIndex = 0;
  svg.onpointerdown = (event) => {
    svg.setPointerCapture(event.pointerId);
    last = event;
  };
  svg.onpointermove = (event) => {
    if (!svg.hasPointerCapture(event.pointerId)) return;
    turn(event.clientX - last.clientX, event.clientY - last.clientY);
    last = event;
  };
  svg.onkeydown = (event) => {
    const move = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] }[event.key];
    if (!move) return;
    event.preventDefault();
    turn(...move);
  };
}

function describeWeightSpace() {
  const hasGenerous = isSolid ? scene.solids.generous?.walls.length : targetInView;
  writeKey("weight-key", [
    ["the weights", "weights", "circle"],
    ["their path", "path", "line"],
    [isSolid ? "the last mistake’s plane" : "the last mistake’s good side", "current-plane", "area"],
    ["its input, pointing to the good side", "input", "arrow"],
    scene.separable && ["feasible: every row right", "feasible", "area"],
    hasGenerous && ["generously feasible", "generous", "area"],
    targetInView && ["the target", "target", "star"],
  ]);
  byId("close-up").parentNode.hidden = scene.reach < 1.5 * longest || !longest;
  byId("weight-kind").textContent = isSolid ? "drag to turn it" : isExact ? "" : `a slice of ${figure(scene.columns + 1)} weights`;
  const which = scene.conflict.length ? "of the conflict and nearest the boundary" : "nearest the boundary";
  byId("weight-caption").textContent = [
    `The weights are a point, and each row is a ${isSolid ? "plane through the origin, shown by its arc on a sphere" : "line through the origin"}. The row is right on one side of it.`,
    isSolid && `w1 is the weight on ${scene.names[0]}, and w2 on ${scene.names[1]}.`,
    tightness(nearestRows[labels.length >> 1]) < 1e-3 && "The rows almost coincide here, as they do when one column has far larger numbers than the rest. That is what makes the textbook rule slow.",
    labels.length > MOST_PLANES && `The ${MOST_PLANES} rows ${which} are drawn.`,
    !isExact && "The slice turns to follow the weights, and the path is turned into it.",
    scene.separable === false && "No point is on the good side of them all, so there is no feasible cone.",
    scene.separable && scene.sampled && !isSolid && "The cone is that of the sampled rows.",
    scene.target && !targetInView && `The target lies beyond the picture, ${figure(norm(scene.target))} from the origin.`,
  ].filter(Boolean).join(" ");
}
