// Scales and dots, and the plot of registers against speed. Places are percentages, so that a plot
// fits any width while its text keeps its size.
import { hint, html, svg } from "./elements.js";
import { notesOn, settingsText, speedTitle, timeText } from "./results.js";

/** From zero to a round number that is at least the largest value. */
export function scaleFor(values) {
  const largest = values.reduce((a, b) => (b > a ? b : a), 0) || 1;
  const power = 10 ** Math.floor(Math.log10(largest / 5));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => largest / size <= 6);
  const count = Math.ceil(largest / step);
  const ticks = Array.from({ length: count + 1 }, (_, i) => Number((i * step).toPrecision(6)));
  const share = (value) => value / ticks.at(-1);
  return {
    ticks,
    x: (value) => `${(100 * share(value)).toFixed(1)}%`,
    y: (value) => `${(100 - 100 * share(value)).toFixed(1)}%`,
  };
}

export function upright(x, kind) {
  return svg("line", { class: kind, x1: x, x2: x, y1: 0, y2: "100%" });
}

function level(y, kind) {
  return svg("line", { class: kind, x1: 0, x2: "100%", y1: y, y2: y });
}

export function tickLabels(scale, y) {
  return scale.ticks.map((tick) => svg("text", { x: scale.x(tick), y, dy: 15 }, tick));
}

function kindOf(row) {
  if (row.winner) return "winner";
  if (row.baseline) return "baseline";
  return row.resources?.scratch_bytes > 0 ? "spills" : "plain";
}

/** Where dots crowd, the fastest stands for its neighbours. Marked dots lie on top. */
export function dots(rows, placeOf, reveal) {
  const drawn = new Map();
  const cellOf = (place) => Math.round(parseFloat(place) / (rows.length > 100 ? 1.5 : 0.1));
  for (const row of rows.filter((row) => Number.isFinite(row.speed))) {
    const [cx, cy] = placeOf(row);
    const kind = kindOf(row);
    const key = `${cellOf(cx)} ${cellOf(cy)} ${kind}`;
    if (drawn.has(key)) continue;
    const title = [[`#${row.id}`, ...notesOn(row)].join(", "), settingsText(row), timeText(row)];
    const r = row.winner || row.baseline ? 6 : 4;
    const attributes = { class: `dot ${kind}`, cx, cy, r, click: () => reveal(row) };
    drawn.set(key, svg("circle", attributes, svg("title", {}, title.join("\n"))));
  }
  const isMarked = (dot) => dot.matches(".winner, .baseline");
  return [...drawn.values()].reverse().sort((a, b) => isMarked(a) - isMarked(b));
}

export function legend(rows) {
  const kinds = new Set(rows.map(kindOf));
  const names = { winner: "winner", baseline: "baseline", spills: "spills", plain: "other" };
  const mark = (kind) => svg("svg", {}, svg("circle", { class: kind, cx: 7, cy: 7, r: 5 }));
  const keys = Object.keys(names).filter((kind) => kinds.has(kind));
  return html(
    "p",
    { class: "legend" },
    keys.map((kind) => html("span", {}, mark(kind), names[kind])),
  );
}

/** The count includes the accumulators. */
function registersOf(row) {
  return row.resources.vgpr;
}

/** Steps through the rows that no other beats with as few registers. */
function frontier(rows, across, up) {
  const best = [];
  for (const row of rows) {
    if (best.length === 0 || registersOf(row) < registersOf(best.at(-1))) best.push(row);
  }
  return best.slice(1).map((slower, i) => {
    const [x1, x2] = [slower, best[i]].map((row) => across.x(registersOf(row)));
    const [y1, y2] = [slower, best[i]].map((row) => up.y(row.speed));
    return [
      svg("line", { class: "frontier", x1, x2, y1, y2: y1 }),
      svg("line", { class: "frontier", x1: x2, x2, y1, y2 }),
    ];
  });
}

export function registersPlot(problem, reveal) {
  const rows = problem.right.filter((row) => row.resources?.vgpr >= 0 && row.speed >= 0);
  if (rows.length === 0) return hint("No right variant reports its registers.");
  const across = scaleFor(rows.map(registersOf));
  const up = scaleFor(rows.map((row) => row.speed));
  const hasAgprs = rows.some((row) => row.resources.agpr > 0);
  const registers = `vector registers of a thread${hasAgprs ? ", accumulators included" : ""}`;
  const plot = svg(
    "svg",
    { role: "img", "aria-label": `${speedTitle(problem)} against ${registers}` },
    across.ticks.map((tick) => upright(across.x(tick), "grid")),
    up.ticks.map((tick) => [
      level(up.y(tick), problem.hasSpeedup && tick === 1 ? "unity" : "grid"),
      svg("text", { class: "beside", x: -8, y: up.y(tick), dy: 4 }, tick),
    ]),
    tickLabels(across, "100%"),
    frontier(rows, across, up),
    dots(rows, (row) => [across.x(registersOf(row)), up.y(row.speed)], reveal),
  );
  return [
    hint("The steps show the best speed for each number of registers."),
    legend(rows),
    html(
      "figure",
      { class: "card scatter" },
      html("p", { class: "hint" }, speedTitle(problem)),
      plot,
      html("figcaption", { class: "hint" }, registers),
    ),
  ];
}
