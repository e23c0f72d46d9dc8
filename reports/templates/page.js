"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** An element. Strings among its children become text, so nothing stored is ever parsed as HTML. */
function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const quiet = (text) => element("span", { className: "quiet" }, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/**
 * Shows `step` items, and more on request: laying out thousands at once would freeze the page.
 * Its `rowOf` shows enough of them to return the row of the first that passes a test.
 */
function list(items, step, show) {
  const more = element("button", { className: "more", type: "button" });
  const box = element("div", {}, more, items.length === 0 && element("p", { className: "quiet" }, "None."));
  const rows = [];
  const extendTo = (count) => {
    const added = items.slice(rows.length, count).map(show);
    more.before(...added);
    rows.push(...added);
    more.textContent = `Show more (${items.length - rows.length} left)`;
    more.hidden = rows.length === items.length;
    return added;
  };
  more.onclick = () => {
    const [first] = extendTo(rows.length + 100);
    (first.querySelector("summary") ?? Object.assign(first, { tabIndex: -1 })).focus();
  };
  box.rowOf = (test) => {
    const at = items.findIndex(test);
    extendTo(at + 1);
    return rows[at];
  };
  extendTo(step);
  return box;
}

/** A test for lower-case text that holds every word of the query, and every phrase that it has in quotes. */
function matcher(query) {
  const terms = [...query.toLowerCase().matchAll(/["“']([^"”']*)["”'](?!\S)|\S+/g)].map(([word, phrase]) => phrase ?? word);
  return (text) => terms.every((term) => text.includes(term));
}

function watch(form, update) {
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => update(form.elements);
  update(form.elements);
}

