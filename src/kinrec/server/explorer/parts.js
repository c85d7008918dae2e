// The small pieces that the page is made of. Text is only ever added as text, never parsed as HTML.

/** Make an element from "tag.class.class", its properties and its children. */
export function h(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const byId = (id) => document.getElementById(id);
export const note = (text) => h("p.note", {}, text);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const figure = (number) =>
  Math.abs(number) >= 100 || Number.isInteger(number) ? Math.round(number).toLocaleString("en") : number.toPrecision(3);
export const label = (row) => String(row.title || (row.item ?? row.id));

/** A bar that is `part` of its full width. */
export function bar(part) {
  const filled = h("span");
  filled.style.width = `${100 * Math.max(0, Math.min(1, part || 0))}%`;
  return h("span.bar", {}, filled);
}

/** The first few domains each keep a colour of their own. */
export function domainTag(domain, domains) {
  return domain && h(`span.tag.hue-${Math.max(0, domains.indexOf(domain)) % 6}`, {}, domain);
}

/** Replace a list's rows, sliding those that stay from their old places. Rows are matched by `data-key`. */
export function reorder(list, rows) {
  const before = new Map([...list.children].map((row) => [row.dataset.key, row.offsetTop]));
  fill(list, rows);
  if (!before.size || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of list.children) {
    const top = before.get(row.dataset.key);
    const start = top === undefined ? { opacity: 0 } : { translate: `0 ${top - row.offsetTop}px` };
    row.animate([start, { opacity: 1, translate: "0 0" }], { duration: 350, easing: "ease-out" });
  }
}
