// Building blocks of the page. Strings become text nodes here, so no name or SQL can turn into markup.

export const byId = (id) => document.getElementById(id);

// el("td.number", ...children) leaves out children that are false, null or empty.
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function titled(title, node) {
  node.title = title;
  return node;
}

export function bar(share) {
  const fill = el("i");
  fill.style.width = `${100 * Math.min(share || 0, 1)}%`;
  return el("span.bar", fill);
}

// A heading that starts with # belongs to a column of numbers.
export function table(headings, rows) {
  const cell = (tag, column, content) => el(headings[column].startsWith("#") ? `${tag}.number` : tag, content);
  return el("table",
    el("thead", el("tr", headings.map((text, column) => cell("th", column, text.replace("#", ""))))),
    el("tbody", rows.map((row) => el("tr", row.map((content, column) => cell("td", column, content))))));
}

export const empty = (text) => el("p.empty", text);
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
export const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * (share || 0))}%`;
export const count = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

export function duration(nanoseconds) {
  if (!Number.isFinite(nanoseconds)) return "–";
  const units = [[36e11, "h"], [6e10, "min"], [1e9, "s"], [1e6, "ms"]];
  const [size, unit] = units.find(([size]) => nanoseconds >= size) ?? [1e3, "µs"];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}
