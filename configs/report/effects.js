// One plot for each axis: the speeds that each of its values gave.
import { hint, html, svg } from "./elements.js";
import { dots, legend, scaleFor, tickLabels, upright } from "./plots.js";
import { axes, counted, ratioText, speedTitle, unique, valueText } from "./results.js";

function groupsAlong(axis, problem) {
  const picks = unique(problem.rows.map((row) => row.picks[axis.index])).sort((a, b) => a - b);
  const groups = new Map(picks.map((pick) => [pick, { pick, tried: 0, right: [] }]));
  for (const row of problem.rows) groups.get(row.picks[axis.index]).tried++;
  for (const row of problem.right) groups.get(row.picks[axis.index]).right.push(row);
  return [...groups.values()];
}

/** The speed ratios of the pairs of rows that differ along this axis alone. */
function pairedRatios(axis, group, reference) {
  const rest = (row) => row.picks.filter((_, i) => i !== axis.index).join();
  const speeds = new Map(reference.right.map((row) => [rest(row), row.speed]));
  return group.right.map((row) => row.speed / speeds.get(rest(row))).filter(Number.isFinite);
}

/** The baseline's value if it has pairs, or else the value that was right most often. */
function referenceOf(axis, groups) {
  const hasPairs = (group) =>
    groups.some((other) => other !== group && pairedRatios(axis, other, group).length > 0);
  const base = groups.find((group) => group.right.some((row) => row.baseline));
  if (base && hasPairs(base)) return base;
  return groups.reduce((best, group) => (group.right.length > best.right.length ? group : best));
}

function effectCell(axis, group, reference) {
  if (group === reference) return html("td", { class: "number hint" }, "reference");
  const ratios = pairedRatios(axis, group, reference);
  if (ratios.length === 0) return html("td", { class: "number hint" }, "no pair");
  const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
  const pairs = html("small", {}, counted(ratios.length, "pair"));
  return html("td", { class: "number" }, ratioText(mean), pairs);
}

function effectPlot(axis, problem, scale, reveal) {
  const groups = groupsAlong(axis, problem);
  const reference = referenceOf(axis, groups);
  // Spread by id, so that dots of one speed do not all hide each other.
  const placeOf = (row) => [scale.x(row.speed), `${50 + 12 * ((row.id % 5) - 2)}%`];
  const strip = ({ right }) =>
    svg(
      "svg",
      { role: "img", "aria-label": right[0] ? `at best ${ratioText(right[0].speed)}` : "none" },
      scale.ticks.map((tick) => upright(scale.x(tick), "grid")),
      problem.hasSpeedup && upright(scale.x(1), "unity"),
      dots(right, placeOf, reveal),
    );
  const line = (group) =>
    html(
      "tr",
      {},
      html(
        "th",
        { scope: "row" },
        valueText(axis, group.pick),
        html("small", {}, `${group.right.length} of ${group.tried} right`),
      ),
      html("td", { class: "strip" }, strip(group)),
      effectCell(axis, group, reference),
    );
  const ticks = svg("svg", { "aria-hidden": true }, tickLabels(scale, 0));
  const foot = [html("td", {}), html("td", { class: "strip" }, ticks), html("td", {})];
  return html(
    "figure",
    { class: "card effect" },
    html("h3", {}, axis.key),
    html("table", {}, html("tbody", {}, groups.map(line)), html("tfoot", {}, html("tr", {}, foot))),
    html("figcaption", { class: "hint" }, speedTitle(problem)),
  );
}

export function effectPlots(problem, reveal) {
  if (axes.length === 0) return hint("Nothing varies within a case.");
  if (!problem.winner) return hint("No variant is right, so there is nothing to plot.");
  const scale = scaleFor([1, ...problem.right.map((row) => row.speed)]);
  return [
    hint(
      "A dot is a right variant; click it to open its row. The figure beside a value is its ",
      `${problem.timing} speed over the reference's with all else equal: the geometric mean of `,
      "the pairs that differ on this axis alone.",
    ),
    legend(problem.right),
    html(
      "div",
      { class: "cards wide" },
      axes.map((axis) => effectPlot(axis, problem, scale, reveal)),
    ),
  ];
}
