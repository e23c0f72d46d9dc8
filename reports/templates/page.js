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

/** Shows `step` items, and more on request: laying out thousands at once would freeze the page. */
function list(items, step, show) {
  if (items.length === 0) return element("p", { className: "quiet" }, "None.");
  const more = element("button", { className: "more", type: "button" });
  const box = element("div", {}, more);
  let shown = 0;
  const extend = (count) => {
    const rows = items.slice(shown, (shown += count)).map(show);
    more.before(...rows);
    more.textContent = `Show more (${items.length - shown} left)`;
    more.hidden = shown >= items.length;
    return rows;
  };
  more.onclick = () => extend(100)[0].querySelector("summary")?.focus();
  extend(step);
  return box;
}

/** A test for lower-case text that holds every word of the query. */
function matcher(query) {
  const words = query.toLowerCase().split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

function watch(form, update) {
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => update(form.elements);
  update(form.elements);
}

