// The lists of findings, their filters, and the address that holds both.

const TAG_TONES = new Map(
  Object.entries({
    "broken by the upgrade": "bad", introduced: "bad", regression: "bad", new: "warn", "back again": "warn",
    "fixed by the upgrade": "good", "newly fixed": "good", fixed: "good",
  }),
);
/** A tag is left off a row that has one of these others, which says more. */
const IMPLIED_BY = new Map(
  Object.entries({
    new: ["introduced", "old bug, newly met", "broken by the upgrade"],
    "old bug, newly met": ["broken by the upgrade"],
    regression: ["introduced", "broken by the upgrade"],
    fixed: ["newly fixed", "fixed by the upgrade"],
  }),
);
const FIELDS = ["words", "target", "kind", "tag"];
const LABELS = new Map(data.targets);

const filters = byId("filters");
let findings = [];
let families = [];
/** The lists of families that are on the page now. Every finding that passes the filters is in one of them. */
let familyLists = [];

/** What belongs to one run of a compiler and not to the bug: addresses, numbers of nodes and registers, names. */
const withoutParticulars = (text) =>
  text.toLowerCase().replace(/0x[0-9a-f]+|\bt\d+\b|%\d+|\(in function: [^)]*\)|#(?=\d)/g, " ");

function badges(tags) {
  const isShown = (tag) => tag !== "open" && !IMPLIED_BY.get(tag)?.some((other) => tags.includes(other));
  return tags.filter(isShown).map((tag) => element("span", { className: `tag ${TAG_TONES.get(tag) ?? ""}` }, tag));
}

/** A row whose body is made when it is first needed. `fill` makes it, and resolves to what it holds. */
function row(cells, makeBody, finding) {
  const details = element("details", { className: "row" }, element("summary", {}, cells));
  let body;
  const fill = async () => {
    const content = await makeBody();
    details.append(element("div", {}, content));
    return content;
  };
  details.fill = () => (body ??= fill());
  details.ontoggle = () => {
    if (details.open) details.fill();
    if (finding && details.isConnected && (details.open || address().id === finding.id)) {
      setAddress(details.open ? finding.id : "");
    }
  };
  if (finding) details.dataset.id = finding.id;
  return details;
}

function findingRow(finding) {
  const title = element("span", {}, finding.title, badges(finding.tags));
  const cells = [element("code", {}, finding.id), quiet(LABELS.get(finding.target)), title, quiet(finding.reason)];
  return row(cells, () => findingBody(finding), finding);
}

/** The row speaks of the whole family, even if only the `shown` members pass the filters. */
function familyRow({ rank, title, targets, members, shown }) {
  const [best] = members;
  const size = counted(members.length, "finding");
  const sizes = members.length === 1 ? [] : [shown.length < members.length ? `${shown.length} of ${size}` : size];
  const heading = element("span", {}, title, badges([...sizes, ...best.tags]));
  const labels = targets.map((target) => LABELS.get(target)).join(" ");
  const cells = [element("b", {}, `#${rank}`), quiet(labels), heading, quiet(best.reason)];
  if (members.length === 1) return row(cells, () => findingBody(best), best);
  return row(cells, () => list(shown, 50, findingRow));
}

/** A family of expected gaps. Those that the newest build has closed are in no support table. */
function gapRow(family) {
  const missing = data.support.find(({ rank }) => rank === family.rank);
  if (!missing) return familyRow(family);
  const { title, members, shown } = family;
  const size = counted(members.length, "finding");
  const sizes = badges([shown.length < members.length ? `${shown.length} of ${size}` : size]);
  const operations = element("code", { className: "quiet" }, missing.operations.join(", "));
  const heading = element("span", {}, title, sizes, element("br"), operations);
  const cells = [element("b", {}, LABELS.get(missing.target)), heading, quiet(`Advice: ${missing.advice}.`)];
  const details = row(cells, () => list(shown, 50, findingRow));
  details.classList.add("gap");
  return details;
}

function search(query) {
  const hasWords = matcher(withoutParticulars(query));
  const byWords = findings.filter(({ text }) => hasWords(text));
  if (byWords.length > 0) return byWords;
  // An error line from another program has other operands and names, but the same fixed parts.
  return findings.filter(({ needles }) => needles.length > 0 && needles.every((needle) => query.includes(needle)));
}

function showFindings() {
  const { words, target, kind, tag, matches } = filters.elements;
  const fits = (finding) =>
    ["", finding.target].includes(target.value) &&
    ["", finding.kind].includes(kind.value) &&
    ["", ...finding.tags].includes(tag.value);
  const found = new Set(search(words.value).filter(fits));
  const tagged = (name) => [...found].filter(({ tags }) => tags.includes(name));
  const visible = families
    .map((family) => ({ ...family, shown: family.members.filter((member) => found.has(member)) }))
    .filter(({ shown }) => shown.length > 0);
  const placeOf = ({ members: [{ tags }] }) =>
    tags.includes("expected gap") ? "gaps" : tags.includes("broken by the upgrade") ? "breaks" : "ranked";
  // A page has only the sections that its folder calls for.
  const fill = (id, items, step, show) => {
    const box = list(items, step, show);
    byId(id)?.replaceChildren(box);
    return box;
  };
  const placed = (id) => visible.filter((family) => placeOf(family) === id);
  const targetOrder = ({ targets: [first] }) => [...LABELS.keys()].indexOf(first);

  matches.value = counted(found.size, "finding");
  familyLists = [
    fill("breaks", placed("breaks"), 20, familyRow),
    fill("ranked", placed("ranked"), 20, familyRow),
    fill("gaps", placed("gaps").sort((a, b) => targetOrder(a) - targetOrder(b)), 20, gapRow),
  ];
  fill("fixes", tagged("fixed by the upgrade"), 10, findingRow);
  fill("introduced", tagged("introduced"), 10, findingRow);
  fill("fixed", tagged("newly fixed"), 10, findingRow);
}

/** Opens a finding in its family's row, and moves the view and the focus to it. */
async function reveal(id) {
  const isIt = (finding) => finding.id === id;
  let details = familyLists.map((box) => box.rowOf(({ shown }) => shown.some(isIt))).find(Boolean);
  byId("missing").hidden = Boolean(details);
  if (!details) return byId("missing").scrollIntoView();
  if (details.dataset.id !== id) {
    details.open = true;
    details = (await details.fill()).rowOf(isIt);
  }
  details.open = true;
  await details.fill();
  details.firstChild.focus({ preventScroll: true });
  details.scrollIntoView();
}

/** `#ID` for a finding alone; otherwise the filters and the open finding, as in `#target=nvptx&id=ID`. */
function address() {
  const hash = location.hash.slice(1);
  if (hash.includes("=")) return Object.fromEntries(new URLSearchParams(hash));
  return byId(hash) ? {} : { id: hash };
}

function setAddress(id) {
  const fields = FIELDS.map((name) => [name, filters.elements[name].value]).filter(([, value]) => value);
  const hash = fields.length > 0 ? `${new URLSearchParams(id ? [...fields, ["id", id]] : fields)}` : id;
  history.replaceState(null, "", hash ? `#${hash}` : location.href.split("#")[0]);
}

async function followAddress() {
  const wanted = address();
  for (const name of FIELDS) {
    const [field, value] = [filters.elements[name], wanted[name] ?? ""];
    // A link from another night may name a status that nothing has now.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
    field.value = value;
  }
  showFindings();
  byId("missing").hidden = true;
  if (wanted.id) await reveal(wanted.id);
  else byId(location.hash.slice(1))?.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const current = event.target.closest(".row");
  if (event.key === "/") {
    filters.elements.words.focus();
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll(".row")].filter((one) => !one.parentNode.closest(".row:not([open])"));
    rows[Math.max(0, rows.indexOf(current) + (event.key === "j" ? 1 : -1))]?.firstChild.focus();
  } else if (current?.dataset.id && /^[clrm]$/.test(event.key)) {
    current.open = true;
    current.fill().then(() => current.querySelector(`[aria-keyshortcuts="${event.key}"]`)?.click());
  } else {
    return;
  }
  event.preventDefault();
}

const listsReady = Promise.all([unpack(data.findings), unpack(data.families)]).then(([rows, groups]) => {
  let next = 0;
  findings = rows;
  families = groups.map((family, at) => ({ ...family, rank: at + 1, members: rows.slice(next, (next += family.size)) }));
  for (const [at, finding] of rows.entries()) finding.at = at;
  for (const { title, members } of families) {
    for (const finding of members) {
      const { id, target, kind, reason, keywords, tags } = finding;
      const texts = [id, finding.title, title, target, LABELS.get(target), kind, reason, keywords, ...tags];
      finding.text = withoutParticulars(texts.join(" "));
    }
  }
  const options = (values) => [...new Set(values)].sort().map((value) => new Option(value));
  filters.elements.kind.append(...options(rows.map(({ kind }) => kind)));
  filters.elements.tag.append(...options(rows.flatMap(({ tags }) => tags)));

  filters.onsubmit = (event) => event.preventDefault();
  filters.oninput = () => {
    setAddress("");
    showFindings();
  };
  // Following these links would take the filters out of the address.
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.onclick = (event) => {
      event.preventDefault();
      const section = byId(anchor.hash.slice(1));
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    };
  }
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", onKey);
  return followAddress();
});

