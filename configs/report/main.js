// Puts the page together: the whole sweep on top, and one case below it.
import { badges, leaderCards } from "./details.js";
import { effectPlots } from "./effects.js";
import { copyable, fill, hint, html, tableOf } from "./elements.js";
import { registersPlot } from "./plots.js";
import {
  about,
  allRows,
  cases,
  counted,
  figure,
  ratioText,
  settingsText,
  sourceOf,
  statusCounts,
  timeText,
  unique,
} from "./results.js";
import { VariantTable } from "./table.js";

const part = (id) => document.getElementById(id);

function sourceNotice(row) {
  if (row.timed_by === "model")
    return "Times are modelled: they come from the timing model, and not from hardware.";
  return `Times are ${sourceOf(row)}${row.timed_by === "device" ? "" : ": they are no measurements"}.`;
}

function fileLink({ winner_file }) {
  return html("a", { href: winner_file }, winner_file);
}

function winnerLine(problem, index) {
  const { winner } = problem;
  const cell = (kind, ...content) => html("td", { class: kind }, content);
  const cells = winner
    ? [
        cell("settings", `#${winner.id} `, winner.baseline && "(baseline) ", settingsText(winner)),
        about.has_baseline && cell("number", ratioText(winner.speedup)),
        cell("number", figure(winner.seconds * 1e6)),
        cell("number", figure(winner.tflops)),
        cell("source", sourceOf(winner)),
        cell("file", fileLink(problem)),
      ]
    : html(
        "td",
        { colspan: about.has_baseline ? 6 : 5 },
        `No winner: ${statusCounts(problem.rows)}`,
      );
  const button = html("button", { click: () => chooseCase(index) }, problem.label);
  return html("tr", {}, html("th", { scope: "row" }, button), cells);
}

function baselineNotice(problem) {
  if (!about.has_baseline || !problem.winner) return null;
  const baseline = problem.rows.find((row) => row.baseline);
  if (!problem.hasSpeedup)
    return html(
      "p",
      { class: "notice" },
      `The baseline is ${baseline?.status ?? "not right"}, so there are no speedups.`,
    );
  return !baseline && hint("The baseline belongs to another case.");
}

/** Where the baseline wins, these tell what the pipeline chose. */
function twinsNotice({ winner, right }) {
  const twins = right.filter((row) => row !== winner && row.code_sha256 === winner.code_sha256);
  if (twins.length === 0 || !winner.code_sha256) return null;
  const twin = twins.find((row) => row.baseline) ?? twins[0];
  const others = twins.length > 1 ? `, and from ${twins.length - 1} more` : "";
  return hint(
    `The same code comes from #${twin.id} (${twin.baseline ? "the baseline" : settingsText(twin)})${others}.`,
  );
}

function winnerCard(problem) {
  const { winner } = problem;
  const heading = [
    html("h2", {}, problem.label),
    hint(statusCounts(problem.rows)),
    baselineNotice(problem),
  ];
  if (!winner)
    return [
      heading,
      html("p", { class: "notice" }, "No variant is right. The table below gives the reasons."),
    ];
  const card = html(
    "div",
    { class: "card" },
    html("h3", {}, `#${winner.id} `, badges(winner), settingsText(winner)),
    html("p", {}, timeText(winner)),
    twinsNotice(problem),
    copyable(winner.command, "the command that reruns the winner"),
    html(
      "details",
      {},
      html("summary", {}, `Its file for --pipeline: ${problem.winner_file}`),
      copyable(problem.winner_pipeline, "the pipeline file"),
    ),
  );
  return [heading, card];
}

function showCase(index) {
  const problem = cases[index];
  part("case").selectedIndex = index;
  for (const [i, line] of [...part("winners").querySelectorAll("tbody tr")].entries()) {
    line.classList.toggle("marked", i === index);
  }
  const table = new VariantTable(problem);
  const reveal = (row) => table.reveal(row);
  fill(part("winner"), winnerCard(problem));
  fill(part("effects"), effectPlots(problem, reveal));
  fill(part("registers"), registersPlot(problem, reveal));
  fill(part("leaders"), leaderCards(problem));
  fill(part("variants"), table.elements);
}

/** The address keeps the case, for a reload or a link. */
function chooseCase(index) {
  history.replaceState(null, "", `?case=${index + 1}`);
  showCase(index);
}

function showSweep() {
  document.title = `${about.experiment}: wavesmith sweep`;
  fill(part("title"), about.experiment);
  const size = `${counted(allRows.length, "variant")} of ${about.kernel} in ${counted(cases.length, "case")}`;
  fill(part("summary"), `${size}: ${statusCounts(allRows)}.`);
  fill(part("sources"), unique(allRows.filter((row) => row.rank).map(sourceNotice)).join(" "));
  const headings = [
    "case",
    "winner",
    about.has_baseline && "speedup",
    "µs",
    "TFLOPS",
    "times are",
    "pipeline file",
  ];
  fill(part("winners"), tableOf(headings.filter(Boolean), cases.map(winnerLine)));
  fill(
    part("case"),
    cases.map(({ label }) => html("option", {}, label)),
  );
  part("case").addEventListener("change", ({ target }) => chooseCase(target.selectedIndex));
  const asked = new URLSearchParams(location.search).get("case") - 1;
  showCase(cases[asked] ? asked : 0);
}

showSweep();
