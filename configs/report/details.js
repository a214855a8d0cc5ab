// One variant in depth: as a leader's card, or below its row of the table.
import { copyable, hint, html, tableOf } from "./elements.js";
import { loopListing } from "./listing.js";
import {
  figure,
  figuresOf,
  notesOn,
  percent,
  rowWithId,
  settingsText,
  timeText,
  unique,
} from "./results.js";

const causeMeanings = new Map([
  ["vmcnt", "waiting for memory"],
  ["lgkmcnt", "waiting for LDS or a scalar load"],
  ["barrier", "waiting for other waves"],
  ["lds_queue", "held by a full LDS queue"],
  ["memory_queue", "held by a full memory queue"],
  ["lds_write", "sending data to LDS"],
  ["issue", "issuing other instructions, or waiting for a port"],
  ["nop", "in an s_nop"],
  ["branch", "in a branch"],
  ["no_work", "the SIMD or the whole compute unit has no wave"],
  ["bandwidth", "memory outlasts the compute units"],
  ["code_fetch", "fetching instructions for the first time"],
  ["launch_gap", "starting a launch"],
  ["power", "lost to the lower clock that the power limit allows"],
]);

export function badges(row) {
  return notesOn(row).map((note) => [
    html("span", { class: `badge ${note.split(" ")[0]}` }, note),
    " ",
  ]);
}

/** Those that cost any of the rows something, the largest first. */
function causesIn(rows) {
  const shares = rows
    .flatMap(({ model }) => [model?.idle, model?.loop?.idle])
    .flatMap((idle) => Object.entries(idle ?? {}))
    .filter(([, share]) => share >= 0.0005);
  return unique(shares.sort((a, b) => b[1] - a[1]).map(([cause]) => cause));
}

function stallTable({ model }, causes) {
  if (!model?.idle) return model?.unavailable ? hint(`Not modelled: ${model.unavailable}`) : null;
  const parts = [["kernel", model.kernel_matrix_busy, model.idle]];
  if (model.loop) parts.push(["main loop", model.loop_matrix_busy, model.loop.idle]);
  const bar = (kind, share) =>
    html("td", { class: `bar ${kind}`, style: `--share: ${percent(share ?? 0)}` }, percent(share));
  const line = (name, cells) =>
    html("tr", {}, html("th", { scope: "row", title: causeMeanings.get(name) }, name), cells);
  const table = tableOf(
    ["share of cycles", ...parts.map(([name]) => name)],
    [
      line(
        "matrix unit busy",
        parts.map(([, busy]) => bar("busy", busy)),
      ),
      causes.map((cause) =>
        line(
          cause,
          parts.map(([, , idle]) => bar("idle", idle[cause])),
        ),
      ),
    ],
  );
  return html("div", { class: "stalls" }, html("h4", {}, "Modelled stalls"), table);
}

function facts(row) {
  const { occupancy, loop, launches } = row.model ?? {};
  const resources = Object.entries(row.resources ?? {}).map((pair) => pair.join(" "));
  const rounds = row.measured?.rounds.map((seconds) => figure(seconds * 1e6)).join(", ");
  const pairs = [
    ["Settings", settingsText(row)],
    ["Time", row.rank && timeText(row)],
    ["Rounds", rounds && `${rounds} µs`],
    ["Resources", resources.join(", ")],
    [
      "Modelled occupancy",
      occupancy && `${occupancy.waves} waves a compute unit, limited by ${occupancy.limited_by}`,
    ],
    ["Modelled bound", unique(launches?.map(({ bound }) => bound.replace("_", " "))).join(", ")],
    [
      "Modelled loop",
      loop &&
        `${loop.iterations} × ${loop.cycles_per_iteration} cycles, with ${loop.lds_conflict_cycles} LDS conflict cycles`,
    ],
    ["Checked at", row.checked_size],
    ...figuresOf(row).map(([name, value]) => [name, JSON.stringify(value)]),
    ...Object.entries(row.remarks ?? {}).map(([pass, remarks]) => [pass, remarks.join("; ")]),
    ["Warnings", row.warnings?.join("; ")],
  ];
  const shown = pairs.filter(([, text]) => text);
  return html(
    "dl",
    {},
    shown.map(([name, text]) => [html("dt", {}, name), html("dd", {}, text)]),
  );
}

export function rowDetails(row) {
  return html(
    "div",
    { class: "details" },
    row.reason !== undefined && html("pre", { class: "reason" }, row.reason),
    copyable(row.command, "the command that reruns it"),
    html("div", { class: "cards" }, facts(row), stallTable(row, causesIn([row]))),
  );
}

function glossary(causes) {
  const entry = (cause) => [html("dt", {}, cause), html("dd", {}, causeMeanings.get(cause))];
  const summary = html("summary", {}, "What a wave is doing while the matrix unit stalls");
  return html("details", {}, summary, html("dl", {}, causes.map(entry)));
}

export function leaderCards(problem) {
  const rows = problem.leaders.map(rowWithId);
  if (rows.length === 0) return hint("No variant is right.");
  const causes = causesIn(rows);
  const card = (row) =>
    html(
      "article",
      { class: "card leader" },
      html("h3", {}, `Rank ${row.rank}: #${row.id} `, badges(row)),
      facts(row),
      html("div", {}, stallTable(row, causes)),
      html("div", {}, row.main_loop?.length > 0 && loopListing(row.main_loop)),
    );
  return [
    hint(
      "The fastest variants whose code differs",
      rows.some((row) => row.baseline) ? ", and the baseline." : ".",
    ),
    html("div", { class: "cards" }, rows.map(card)),
    causes.length > 0 && glossary(causes),
  ];
}
