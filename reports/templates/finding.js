// What an opened finding shows.

const TRACKER = "https://github.com/llvm/llvm-project/issues";
/** Servers commonly refuse a request line of more than 8 KiB. */
const LONGEST_LINK = 8000;
/** The line of a trace at which emitted code goes wrong. */
const WRONG_LINE = /^(.*  <-- (?:first goes wrong|wrong by) here.*)$/m;
const CELL_TONES = new Map(Object.entries({ ok: "good", refused: "warn", "n/a": "", "-": "", "": "" }));
const COMPARISON_KEY =
  "ok: it compiles; refused: a diagnostic; n/a: not comparable; - or blank: not available; anything else: how it fails.";

const batches = [];
async function detailsOf({ at }) {
  const batch = Math.floor(at / data.batch);
  return (await (batches[batch] ??= unpack(data.batches[batch])))[at % data.batch];
}

/** A known list may come from a stranger too, and `javascript:` is a link as well. */
const link = (href, text) => (/^https?:\/\//.test(href) ? element("a", { href, rel: "noreferrer" }, text) : href);

async function findingBody(listed) {
  const { finding, shown, issue } = await detailsOf(listed);
  const { known, perhaps, since, first_seen: first, last_seen: last } = finding;
  const build = ({ name, build }) => `${name} (build ${build})`;
  const when = ({ time, toolchain }) => `${time.slice(0, 10)} on ${build(toolchain)}`;
  const warning = (text) => element("p", { className: "warning" }, text);
  return [
    actions(finding, shown, issue),
    element("p", {}, `Versions: ${shown.trend}. `, first && quiet(`First seen ${when(first)}, last ${when(last)}.`)),
    since && element("p", {}, `The build before, ${build(since)}, does not have it.`),
    shown.earlier && element("p", {}, shown.earlier),
    ...shown.boundaries.map((boundary) => element("p", {}, boundary)),
    shown.culprit && element("p", {}, `Pass: ${shown.culprit}.`),
    finding.advice && warning(finding.advice),
    finding.gap && warning(`Maintainers mostly close such reports as expected. Advice: ${finding.gap_advice}.`),
    known && element("p", {}, `Known: ${known.status}. ${known.note ?? ""} `, link(known.link, known.link)),
    shown.without_verifier && element("p", {}, shown.without_verifier),
    perhaps && element("p", {}, "Perhaps the same as ", link(perhaps.link, perhaps.title)),
    ...shown.reproducers.flatMap(({ file, code, command }) => [
      element("h3", {}, file),
      block(code, "Copy the reproducer", "r"),
      block(command, "Copy the command", "m"),
    ]),
    ...(shown.log ? [element("h3", {}, "Log"), block(shown.log, "Copy the log")] : []),
    ...(shown.trace ? [element("h3", {}, "Stack trace"), block(shown.trace, "Copy the stack trace")] : []),
    ...comparison(shown.comparison),
  ];
}

function actions(finding, shown, issue) {
  // A CI server may list no folders, so each file has a link of its own.
  const file = (name) => element("a", { href: ["findings", finding.id, name].map(encodeURIComponent).join("/") }, name);
  const files = [issue && "issue.md", issue && "attachment.zip", finding.reproducer, "repro.sh"].filter(Boolean);
  const title = `[${shown.backend}] ${shown.title}`;
  const search = `${TRACKER}?${new URLSearchParams({ q: `${shown.backend} ${shown.title.replace(/[^\w.]+/g, " ")}` })}`;
  return element(
    "div",
    { className: "actions" },
    issue && copyButton(issue, "Copy the issue", "c"),
    copyButton(new URL(`#${finding.id}`, location.href).href, "Copy a link", "l"),
    finding.to_file && link(newIssueLink(title, issue), "File it"),
    issue && link(search, "Search the tracker"),
    link(shown.explorer, "Compiler Explorer"),
    files.map(file),
  );
}

/** The tracker's form, filled in as far as a link can hold. Nothing is filed until the user says so there. */
function newIssueLink(title, issue) {
  const form = (fields) => `${TRACKER}/new?${new URLSearchParams(fields)}`;
  const whole = form({ title, body: issue.slice(issue.indexOf("\n")).trim() });
  return whole.length <= LONGEST_LINK ? whole : form({ title });
}

function block(text, label, key) {
  const [before, wrong, ...after] = text.split(WRONG_LINE);
  const lines = element("pre", {}, before, wrong && element("mark", {}, wrong), after);
  return element("div", { className: "block" }, lines, copyButton(text, label, key));
}

function comparison({ columns, own_column: own, rows, notes, fails_with: failsWith, not_with: notWith }) {
  const heading = element("h3", {}, "Where it fails");
  if (rows.length === 0) return [heading, quiet("Not compared yet; `warpsmith report --compare` does that.")];
  // On a narrow screen only the first column is in view.
  const order = [...columns.keys()].sort((a, b) => (b === own) - (a === own));
  const mark = (at) => (at === own ? "own" : "");
  const name = (at) =>
    element("th", { scope: "col", className: mark(at) }, columns[at], at === own && element("small", {}, "this finding"));
  const line = ({ toolchain, cells }) => {
    const cell = (at) => element("td", { className: `${CELL_TONES.get(cells[at].split(" (")[0]) ?? "bad"} ${mark(at)}` }, cells[at]);
    return element("tr", {}, element("th", { scope: "row" }, toolchain), order.map(cell));
  };
  const head = element("tr", {}, element("th", { scope: "col" }, "Toolchain"), order.map(name));
  const table = element("table", { className: "comparison" }, head, rows.map(line));
  const remarks = [...notes, failsWith && `Fails with: ${failsWith}`, notWith && `Not with: ${notWith}`];
  return [
    heading,
    element("div", { className: "scroll", tabIndex: 0, role: "region", ariaLabel: "Where it fails" }, table),
    element("p", { className: "quiet key" }, COMPARISON_KEY),
    element("ul", {}, remarks.filter(Boolean).map((remark) => element("li", {}, remark))),
  ];
}

/** A button that copies `text`. While its finding has the focus, `key` presses it. */
function copyButton(text, label, key = null) {
  const button = element("button", { type: "button", ariaLive: "polite", ariaKeyShortcuts: key }, label);
  button.onclick = async () => {
    button.textContent = (await copy(text)) ? "Copied" : "The browser does not allow copying";
    setTimeout(() => (button.textContent = label), 2000);
  };
  return button;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // A page that a CI server offers over plain HTTP has no clipboard object.
    const put = (event) => {
      event.clipboardData.setData("text/plain", text);
      event.preventDefault();
    };
    document.addEventListener("copy", put);
    const isCopied = document.execCommand("copy");
    document.removeEventListener("copy", put);
    return isCopied;
  }
}

