// Describes elements, and changes the page to match. Elements are reused, so focus and selections
// survive a refresh. A string only ever becomes a text node or an attribute's value.

const SVG_TAGS = new Set(["svg", "path", "rect"]);
const shown = new WeakMap();

/** `tag` may name classes, as in "td.number". Of the props, `key` tells siblings apart. */
export function h(tag, props, ...children) {
  const [name, ...classes] = tag.split(".");
  const { key, onclick, ...attributes } = props ?? {};
  attributes.class = [...classes, attributes.class].filter(Boolean).join(" ") || null;
  return { name, key, onclick, attributes, children };
}

export const byId = (id) => document.getElementById(id);

export function render(parent, ...children) {
  const wanted = children.flat(Infinity).filter((it) => it || it === 0);
  const old = new Map([...parent.childNodes].map((node) => [shown.get(node)?.id, node]));
  const nodes = wanted.map((child, index) => {
    const id = `${child.name}${child.key === undefined ? `#${index}` : `=${child.key}`}`;
    const node = old.get(id) ?? create(child);
    old.delete(id);
    update(node, child, id);
    return node;
  });
  for (const node of old.values()) node.remove();
  nodes.forEach((node, index) => {
    // Moving an element takes its focus away, so the others move round it.
    if (node.parentNode && node.contains(document.activeElement)) {
      while (parent.childNodes[index] !== node) parent.childNodes[index].remove();
    } else if (parent.childNodes[index] !== node) {
      parent.insertBefore(node, parent.childNodes[index] ?? null);
    }
  });
}

function create({ name }) {
  if (!name) return document.createTextNode("");
  if (SVG_TAGS.has(name)) return document.createElementNS("http://www.w3.org/2000/svg", name);
  return document.createElement(name);
}

function update(node, child, id) {
  const before = shown.get(node)?.attributes ?? {};
  shown.set(node, { id, attributes: child.attributes });
  if (!child.name) {
    const text = printable(String(child));
    if (node.data !== text) node.data = text;
    return;
  }
  for (const name of Object.keys({ ...before, ...child.attributes })) {
    const value = child.attributes[name];
    if (value === before[name]) continue;
    if (value === null || value === undefined) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = child.onclick ?? null;
  render(node, child.children);
}

/** Spells out whatever is invisible, or would reorder the text round it. */
function printable(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (it) => `\\u{${it.codePointAt(0).toString(16)}}`);
}
