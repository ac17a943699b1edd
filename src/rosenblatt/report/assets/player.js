// The controls, the sentence about each mistake, and the curves.

const slider = byId("slider"), lastStep = steps.length - 1, mistakes = steps[lastStep].number;
const wrongCounts = steps.map((_, step) => allRows.filter((row) => isWrong(step, row)).length);
const fallen = steps.map(({ distance }) => steps[0].distance - distance);
const curves = {
  wrong: [scene.sampled ? `Rows wrong, of the ${figure(labels.length)} drawn` : "Rows wrong", wrongCounts],
  distance: !scene.target ? ["Length of the weights", lengths]
    : fallen[lastStep] < steps[0].distance / 10 ? ["Change in the squared distance to the target", scaled(fallen, -1)]
    : ["Squared distance to the target", steps.map(({ distance }) => distance)],
};
let timer = null;

function drawCurve(id, values, step) {
  const isLong = mistakes > 10 * lastStep, whole = (range, count) => ticks(range, count).filter(Number.isInteger);
  const powers = Array.from({ length: Math.log10(mistakes || 1) + 1 }, (_, power) => 10 ** power);
  const x = isLong
    ? { range: [0, mistakes * 1.2], warp: Math.log1p, ticks: powers, title: "mistakes so far (log scale)" }
    : { range: [-0.02 * mistakes, 1.02 * mistakes || 1], ticks: whole([0, mistakes || 1], 5), title: "mistakes so far" };
  const range = padded([0, ...values]), y = { range, ticks: (id === "wrong" ? whole : ticks)(range, 4) };
  const pen = Pen.on(`${id}-curve`, 0.4).axes(x, y), points = values.map((value, at) => [steps[at].number, value]);
  pen.line(points, "path");
  pen.mark(points[step], "circle", 5, "weights");
}

function story(step) {
  const { row, pass, sum, at, cut } = steps[step];
  const isolated = (text) => `\u2068${text}\u2069`;
  const named = isExact && `(${at.map((weight) => figure(weight, 4)).join(", ")}) for ${scene.names.map(isolated).join(", ")} and the bias`;
  if (row === undefined) return at.some(Boolean) ? `The weights start ${named ? `at ${named}` : "where you put them"}.` : `The weights start at zero, and a sum of zero counts as class ${isolated(scene.classes[0])}.`;
  return [
    `Pass ${figure(pass)}: the row at ${scene.places[row]} is of class ${isolated(scene.classes[labels[row]])},`,
    `but its sum was ${figure(sum)}, so it is ${labels[row] ? "added to" : "subtracted from"} the weights.`,
    named && `They are now ${named}.`,
    scene.target && `The squared distance to the target fell by ${figure(cut)}; the theorem promises ${figure(scene.squares[row])} or more.`,
    step === lastStep && scene.converged && "Now every row is right.",
  ].filter(Boolean).join(" ");
}

function show(wanted = slider.valueAsNumber) {
  slider.value = wanted;
  const step = slider.valueAsNumber, { number } = steps[step];
  byId("position").textContent = number ? `Mistake ${figure(number)} of ${figure(mistakes)}` : "Start";
  slider.ariaValueText = byId("position").textContent;
  byId("story").textContent = story(step);
  byId("back").ariaDisabled = step === 0;
  byId("step").ariaDisabled = step === lastStep;
  drawDataSpace(step);
  drawWeightSpace(step);
  for (const [id, [, values]] of Object.entries(curves)) drawCurve(id, values, step);
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function play() {
  if (slider.valueAsNumber === lastStep) show(0);
  byId("play").textContent = "Pause";
  timer = setInterval(() => {
    show(slider.valueAsNumber + 1);
    if (slider.valueAsNumber === lastStep) pause();
  }, Math.min(1200, Math.max(150, 20000 / steps.length)));
}

function move(by) {
  pause();
  show(slider.valueAsNumber + by);
}

byId("player").hidden = false;
byId("play").onclick = () => (timer === null ? play() : pause());
byId("back").onclick = () => move(-1);
byId("step").onclick = () => move(1);
slider.oninput = () => move(0);
byId("close-up").onchange = () => show();
slider.max = lastStep;
addEventListener("resize", () => show());
for (const [id, [title]] of Object.entries(curves)) byId(`${id}-title`).textContent = title;
if (isSolid) makeTurnable(() => drawWeightSpace(slider.valueAsNumber));
describeDataSpace();
describeWeightSpace();
show(lastStep);
