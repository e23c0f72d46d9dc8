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
/** The lists that take findings out of their families, and the lists of families, each by its tag. The first that fits counts. */
const FINDING_LISTS = { fixes: "fixed by the upgrade", fixed: "newly fixed", introduced: "introduced" };
const FAMILY_LISTS = { gaps: "expected gap", breaks: "broken by the upgrade", ranked: "to file", nvidia: "for NVIDIA" };
const FIELDS = ["words", "target", "kind", "tag"];
const LABELS = new Map(data.targets);

const filters = byId("filters");
let findings = [];
let families = [];
/** The lists that are on the page now. Every finding that passes the filters is in just one of them. */
let lists = [];

/** What belongs to one run of a compiler and not to the bug: addresses, numbers of nodes and registers, names. */
const withoutParticulars = (text) =>
  text.toLowerCase().replace(/0x[0-9a-f]+|\bt\d+\b|%\d+|\(in function: [^)]*\)|#(?=\d)/g, " ");

function badges(tags) {
  const isShown = (tag) => !["open", "to file"].includes(tag) && !IMPLIED_BY.get(tag)?.some((other) => tags.includes(other));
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

/** The row has the title of the whole family, and speaks of the best of the `shown` members. */
function familyRow({ rank, title, targets, members, shown }) {
  const [best] = shown;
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
  const hasWords = matcher(query);
  const exactly = findings.filter(({ text }) => hasWords(text));
  if (exactly.length > 0) return exactly;
  // An error line from another run has other addresses and numbers.
  const general = withoutParticulars(query);
  const hasRest = matcher(general);
  const byWords = /\w/.test(general) ? findings.filter(({ text }) => hasRest(text)) : [];
  if (byWords.length > 0) return byWords;
  // An error line from another program has other operands and names, but the same fixed parts.
  return findings.filter(({ needles }) => needles.length > 0 && needles.every((needle) => query.includes(needle)));
}

/** Fills the lists with the findings that pass the filters, and returns those. */
function showFindings() {
  const { words, target, kind, tag, matches } = filters.elements;
  const fits = (finding) =>
    ["", finding.target].includes(target.value) &&
    ["", finding.kind].includes(kind.value) &&
    ["", ...finding.tags].includes(tag.value);
  const found = search(words.value).filter(fits);
  // A page has only the sections that its folder calls for.
  const placeIn = (places, { tags }) => Object.keys(places).find((id) => byId(id) && tags.includes(places[id]));
  const inFamilies = new Set(found.filter((finding) => !placeIn(FINDING_LISTS, finding)));
  const visible = families
    .map((family) => ({ ...family, shown: family.members.filter((member) => inFamilies.has(member)) }))
    .filter(({ shown }) => shown.length > 0);
  const fill = (id, items, step, show) => {
    const box = list(items, step, show);
    byId(id)?.replaceChildren(box);
    return box;
  };
  const alone = (id) => found.filter((finding) => placeIn(FINDING_LISTS, finding) === id);
  const placed = (id) => visible.filter(({ shown: [best] }) => (placeIn(FAMILY_LISTS, best) ?? "settled") === id);
  const targetOrder = ({ targets: [first] }) => [...LABELS.keys()].indexOf(first);

  matches.value = counted(found.length, "finding");
  lists = [
    ...Object.keys(FINDING_LISTS).map((id) => fill(id, alone(id), 10, findingRow)),
    ...["breaks", "ranked", "nvidia", "settled"].map((id) => fill(id, placed(id), 20, familyRow)),
    fill("gaps", placed("gaps").sort((a, b) => targetOrder(a) - targetOrder(b)), 20, gapRow),
  ];
  return found;
}

/** Opens a row and, if that is a family's, the row of its first member that passes `test`. Returns the finding's row. */
async function openFinding(details, test) {
  details.open = true;
  const content = await details.fill();
  return details.dataset.id ? details : openFinding(content.rowOf(test));
}

/** Opens a finding, and moves the view and the focus to it. */
async function reveal(id) {
  const isIt = (finding) => finding.id === id;
  const holder = lists.map((box) => box.rowOf((item) => (item.shown ?? [item]).some(isIt))).find(Boolean);
  byId("missing").hidden = Boolean(holder);
  if (!holder) return byId("missing").scrollIntoView();
  const details = await openFinding(holder, isIt);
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
  const found = showFindings();
  byId("missing").hidden = true;
  const id = wanted.id || (wanted.tag && found.length === 1 && found[0].id);
  if (id) await reveal(id);
  else byId(location.hash.slice(1))?.scrollIntoView();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const current = event.target.closest(".row");
  if (event.key === "/") {
    filters.elements.words.focus();
  } else if (event.key === "j" || event.key === "k") {
    // The focus may be on anything, such as a section or a button between two rows.
    const heads = [...document.querySelectorAll(".row > summary")].filter((head) => head.checkVisibility());
    const lies = (side) => (head) => event.target.compareDocumentPosition(head) & side;
    (event.key === "j" ? heads.find(lies(Node.DOCUMENT_POSITION_FOLLOWING)) : heads.findLast(lies(Node.DOCUMENT_POSITION_PRECEDING)))?.focus();
  } else if (current && /^[clrm]$/.test(event.key)) {
    const press = (details) => details.querySelector(`[aria-keyshortcuts="${event.key}"]`)?.click();
    openFinding(current, () => true).then(press);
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
      finding.text = texts.join(" ").toLowerCase();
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

