// Builds the page's elements. Strings only ever become text or attribute values, never markup.

/** Nested lists are flattened, and false, null and undefined left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child !== null && child !== undefined) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
}

function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  return fill(element, children);
}

/** An attribute that is a function listens for the event of its name. */
export function html(tag, attributes, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function hint(...children) {
  return html("p", { class: "hint" }, children);
}

export function tableOf(headings, lines) {
  return html(
    "table",
    {},
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        headings.map((text) => html("th", { scope: "col" }, text)),
      ),
    ),
    html("tbody", {}, lines),
  );
}

/** Where the browser keeps the clipboard shut, the text is left selected. */
export function copyable(text, what) {
  const code = html("pre", {}, text);
  async function copy({ target }) {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected";
    }
  }
  const button = html("button", { click: copy, "aria-label": `Copy ${what}` }, "Copy");
  return html("div", { class: "copyable" }, code, button);
}
