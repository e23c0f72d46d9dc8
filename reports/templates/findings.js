const TONES = new Map(
  Object.entries({
    regression: "bad", new: "warn", "back again": "warn", "newly fixed": "good", fixed: "good",
    ok: "good", refused: "warn", "n/a": "", "-": "", "": "",
  }),
);

let next = 0;
const families = data.families.map(([title, target, size], at) => {
  const members = data.findings.slice(next, next + size);
  for (const [place, finding] of members.entries()) {
    const texts = [finding.id, finding.title, title, target, finding.kind, finding.reason, finding.keywords];
    Object.assign(finding, { at: next++, place, target, text: [...texts, ...finding.tags].join(" ").toLowerCase() });
  }
  return { rank: at + 1, title, target, members };
});

const batches = [];
async function detailsOf({ at }) {
  const batch = Math.floor(at / data.batch);
  return (await (batches[batch] ??= unpack(data.batches[batch])))[at % data.batch];
}

const badges = (tags) =>
  tags.filter((tag) => tag !== "open").map((tag) => element("span", { className: `tag ${TONES.get(tag) ?? ""}` }, tag));

/** A row whose body is made when it is first opened. */
function row(cells, makeBody) {
  const details = element("details", { className: "row" }, element("summary", {}, cells));
  details.addEventListener("toggle", async () => details.append(element("div", {}, await makeBody())), { once: true });
  return details;
}

function findingRow(finding) {
  const title = element("span", {}, finding.title, badges(finding.tags));
  const cells = [element("code", {}, finding.id), quiet(finding.target), title, quiet(finding.reason)];
  return Object.assign(row(cells, () => findingBody(finding)), { open: location.hash === `#${finding.id}` });
}

function familyRow({ rank, title, target, members }) {
  const [best] = members;
  const size = members.length > 1 ? [counted(members.length, "finding")] : [];
  const heading = element("span", {}, title, badges([...size, ...best.tags]));
  const cells = [element("b", {}, `#${rank}`), quiet(target), heading, quiet(best.reason)];
  return row(cells, () => (members.length > 1 ? list(members, 50, findingRow) : findingBody(best)));
}

async function findingBody(listed) {
  const { finding, shown, issue } = await detailsOf(listed);
  const { known, first_seen: first, last_seen: last } = finding;
  const when = ({ time, toolchain }) => `${time.slice(0, 10)} on ${toolchain.name} (build ${toolchain.build})`;
  const folder = element("a", { href: `findings/${encodeURIComponent(finding.id)}/` }, finding.folder);
  return [
    element("div", { className: "actions" }, issue && copyButton(issue), folder, link(shown.explorer, "Compiler Explorer")),
    element("p", {}, `Versions: ${shown.trend}. `, first && quiet(`First seen ${when(first)}, last ${when(last)}.`)),
    finding.advice && element("p", { className: "warning" }, finding.advice),
    known && element("p", {}, `Known: ${known.status}. ${known.note ?? ""} `, link(known.link, known.link)),
    ...shown.reproducers.flatMap(({ file, code, command }) => [
      element("h3", {}, file),
      element("pre", {}, code),
      element("pre", {}, command),
    ]),
    ...(shown.log ? [element("h3", {}, "Log"), element("pre", {}, shown.log)] : []),
    ...grid(shown.grid),
  ];
}

/** A known list may come from a stranger too, and `javascript:` is a link as well. */
const link = (href, text) => (/^https?:\/\//.test(href) ? element("a", { href, rel: "noreferrer" }, text) : href);

function grid({ columns, rows, notes, fails_with: failsWith, not_with: notWith }) {
  const head = element("tr", {}, ["Toolchain", ...columns].map((name) => element("th", { scope: "col" }, name)));
  const cell = (word) => element("td", { className: TONES.get(word) ?? "bad" }, word);
  const line = ({ toolchain, cells }) => element("tr", {}, element("td", {}, toolchain), cells.map(cell));
  const remarks = [...notes, failsWith && `Fails with: ${failsWith}`, notWith && `Not with: ${notWith}`];
  return [
    element("h3", {}, "Where it fails"),
    rows.length > 0
      ? element("div", { className: "scroll" }, element("table", {}, head, rows.map(line)))
      : quiet("Not compared yet; `warpsmith report --compare` does that."),
    element("ul", {}, remarks.filter(Boolean).map((remark) => element("li", {}, remark))),
  ];
}

function copyButton(text) {
  const button = element("button", { type: "button", ariaLive: "polite" }, "Copy the issue");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that a CI server offers over plain HTTP has no clipboard object.
      const area = element("textarea", { value: text });
      button.after(area);
      area.select();
      if (!document.execCommand("copy")) return;
      area.remove();
      button.focus();
      button.textContent = "Copied";
    }
  };
  return button;
}

function showFindings({ words, target, kind, tag, matches }) {
  const hasWords = matcher(words.value);
  const fits = (finding) =>
    ["", finding.target].includes(target.value) &&
    ["", finding.kind].includes(kind.value) &&
    ["", ...finding.tags].includes(tag.value) &&
    hasWords(finding.text);
  const found = data.findings.filter(fits);
  const tagged = (...tags) => found.filter((finding) => tags.some((one) => finding.tags.includes(one)));
  const urgency = ({ tags }) => 2 * (tags.includes("new") || tags.includes("back again")) + tags.includes("regression");
  // The best of each family comes before the second best of any.
  const news = tagged("regression", "new", "back again").sort((a, b) => urgency(b) - urgency(a) || a.place - b.place);
  const ranked = families.map((family) => ({ ...family, members: family.members.filter(fits) }));

  matches.value = counted(found.length, "finding");
  byId("news").replaceChildren(list(news, 15, findingRow));
  byId("fixed").replaceChildren(list(tagged("newly fixed"), 10, findingRow));
  byId("ranked").replaceChildren(list(ranked.filter(({ members }) => members.length > 0), 30, familyRow));
}

const filters = byId("filters");
const options = (values) => [...new Set(values)].sort().map((value) => new Option(value));
filters.elements.kind.append(...options(data.findings.map(({ kind }) => kind)));
filters.elements.tag.append(...options(data.findings.flatMap(({ tags }) => tags)));
watch(filters, showFindings);

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea")) return;
  event.preventDefault();
  filters.elements.words.focus();
});

