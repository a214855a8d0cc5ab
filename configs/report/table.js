// The table of a case's variants. Only one page of it is ever in the document.
import { badges, rowDetails } from "./details.js";
import { fill, html } from "./elements.js";
import {
  axes,
  figure,
  figuresOf,
  notesOn,
  percent,
  ratioText,
  statuses,
  valueText,
} from "./results.js";

const pageSize = 50;

/** `key` gives what a column sorts by, and `show` what it says, if that differs. */
function figureColumns({ timing }) {
  const resource = (name, title) => ({ title, key: (row) => row.resources?.[name] });
  return [
    { title: `${timing} speedup`, key: (row) => row.speedup, show: ratioText, first: -1 },
    { title: `${timing} µs`, key: (row) => row.seconds, show: (seconds) => figure(seconds * 1e6) },
    { title: `${timing} TFLOPS`, key: (row) => row.tflops, show: figure, first: -1 },
    { title: `${timing} spread`, key: (row) => row.measured?.spread, show: percent },
    {
      title: "modelled loop busy",
      key: (row) => row.model?.loop_matrix_busy,
      show: percent,
      first: -1,
    },
    resource("vgpr", "vgpr"),
    resource("agpr", "agpr"),
    resource("sgpr", "sgpr"),
    resource("lds_bytes", "LDS bytes"),
    resource("scratch_bytes", "scratch bytes"),
  ];
}

function pluginColumns({ rows }) {
  const numbersOf = (row) => new Map(figuresOf(row).filter(([, value]) => Number.isFinite(value)));
  const names = new Set(rows.flatMap((row) => [...numbersOf(row).keys()]));
  return [...names].map((name) => ({
    title: name,
    key: (row) => numbersOf(row).get(name),
    show: (value) => (Number.isInteger(value) ? String(value) : figure(value)),
  }));
}

function statusCell(row) {
  return [
    !row.ok && [html("span", { class: `badge ${row.status}` }, row.status), " "],
    badges(row),
    row.ok ? notesOn(row).length === 0 && row.status : html("span", {}, row.reason),
  ];
}

function axisColumn(axis) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const sorted = [...axis.values].sort((a, b) => a - b || compare(a, b));
  const places = axis.values.map((value) => sorted.indexOf(value));
  return {
    title: axis.key.replace(".", ".\u200b"), // may break after the pass
    kind: "value",
    key: (row) => places[row.picks[axis.index]] ?? -1,
    show: (_, row) => valueText(axis, row.picks[axis.index]),
  };
}

function columnsFor(problem) {
  const numbers = (columns) =>
    columns
      .filter((column) => problem.rows.some(column.key))
      .map((column) => ({ ...column, kind: "number" }));
  return [
    { title: "id", key: (row) => row.id },
    ...numbers([{ title: "rank", key: (row) => row.rank }]),
    ...axes.map(axisColumn),
    ...numbers(figureColumns(problem)),
    ...numbers(pluginColumns(problem)),
    {
      title: "status",
      kind: "status",
      key: (row) => statuses.indexOf(row.status),
      show: (_, row) => statusCell(row),
    },
  ];
}

function searchText(row) {
  const values = axes.map((axis) => valueText(axis, row.picks[axis.index]));
  return [`#${row.id}`, row.status, ...notesOn(row), ...values, row.reason]
    .join("\n")
    .toLowerCase();
}

export class VariantTable {
  constructor(problem) {
    this.rows = problem.rows;
    this.columns = columnsFor(problem);
    this.sortedBy = this.columns.find((column) => column.title === "rank") ?? this.columns[0];
    this.direction = 1;
    this.page = 0;
    this.headings = this.columns.map((column) => {
      const button = html("button", { click: () => this.sort(column) }, column.title);
      return html("th", { scope: "col", class: column.kind }, button);
    });
    this.body = html("tbody", {});
    this.count = html("span", { role: "status" });
    this.previous = html("button", { click: () => this.show(this.page - 1) }, "Previous");
    this.next = html("button", { click: () => this.show(this.page + 1) }, "Next");
    this.filters = this.makeFilters();
    const table = html("table", {}, html("thead", {}, html("tr", {}, this.headings)), this.body);
    this.scroller = html("div", { class: "scrolls" }, table);
    this.elements = [
      this.filters,
      html("p", { class: "pager" }, this.previous, this.next, this.count),
      this.scroller,
    ];
    this.show(0);
  }

  makeFilters() {
    const choice = (title, name, texts) => {
      const options = texts.map((text, value) => html("option", { value }, text));
      const any = html("option", { value: "" }, "any");
      return html("label", {}, title, html("select", { name }, any, options));
    };
    return html(
      "form",
      { class: "filters", input: () => this.show(0), submit: (event) => event.preventDefault() },
      html(
        "label",
        {},
        "Search",
        html("input", { type: "search", name: "text", placeholder: "a reason, a value, #id" }),
      ),
      choice("Status", "status", statuses),
      axes.map((axis) => choice(axis.key, `axis${axis.index}`, axis.values)),
      html(
        "label",
        { class: "inline" },
        html("input", { type: "checkbox", name: "distinct" }),
        " Hide identical code",
      ),
    );
  }

  /** In the table's order. Rows that lack the figure come last, whichever way it runs. */
  matchingRows() {
    const form = new FormData(this.filters);
    const text = form.get("text").trim().toLowerCase();
    const allows = (name, value) => form.get(name) === "" || Number(form.get(name)) === value;
    const matches = (row) =>
      allows("status", statuses.indexOf(row.status)) &&
      axes.every((axis) => allows(`axis${axis.index}`, row.picks[axis.index])) &&
      !(form.has("distinct") && row.same_code_as && !row.winner) &&
      (text === "" || searchText(row).includes(text));
    const place = (row) => this.direction * (this.sortedBy.key(row) ?? this.direction * Infinity);
    return this.rows.filter(matches).sort((a, b) => place(a) - place(b) || a.id - b.id);
  }

  sort(column) {
    this.direction = column === this.sortedBy ? -this.direction : (column.first ?? 1);
    this.sortedBy = column;
    this.show(0);
  }

  show(page) {
    const rows = this.matchingRows();
    const last = Math.max(Math.ceil(rows.length / pageSize) - 1, 0);
    this.page = Math.min(Math.max(page, 0), last);
    const start = this.page * pageSize;
    const shown = rows.slice(start, start + pageSize);
    fill(
      this.body,
      shown.map((row) => this.line(row)),
    );
    this.scroller.scrollTop = 0;
    this.count.textContent =
      rows.length === 0
        ? "No variant matches"
        : `${start + 1} to ${start + shown.length} of ${rows.length}`;
    // A button that is really disabled would lose the keyboard's focus.
    this.previous.ariaDisabled = this.page === 0;
    this.next.ariaDisabled = this.page === last;
    const order = this.direction > 0 ? "ascending" : "descending";
    for (const [i, heading] of this.headings.entries()) {
      heading.ariaSort = this.columns[i] === this.sortedBy ? order : null;
    }
  }

  line(row) {
    const cells = this.columns.slice(1).map(({ key, show = String, kind }) => {
      const value = key(row);
      return html("td", { class: kind }, html("div", {}, value !== undefined && show(value, row)));
    });
    const toggle = () => {
      const opens = button.ariaExpanded !== "true";
      button.ariaExpanded = opens;
      if (opens)
        line.after(html("tr", {}, html("td", { colspan: this.columns.length }, rowDetails(row))));
      else line.nextElementSibling.remove();
    };
    const button = html(
      "button",
      { id: `row-${row.id}`, "aria-expanded": false, click: toggle },
      `#${row.id}`,
    );
    const line = html(
      "tr",
      { class: row.baseline ? "marked" : undefined },
      html("th", { scope: "row" }, button),
      cells,
    );
    return line;
  }

  reveal(row) {
    this.filters.reset();
    this.show(Math.floor(this.matchingRows().indexOf(row) / pageSize));
    const button = document.getElementById(`row-${row.id}`);
    button.click();
    button.scrollIntoView({ block: "center" });
    button.focus();
  }
}
