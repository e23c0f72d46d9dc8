/** Each result has a mark as well as a colour, for those who cannot tell the colours apart. */
const RESULTS = { compiles: ["good", "·"], refused: ["warn", "–"], crashes: ["bad", "✕"], untried: ["", ""] };

function heatMap(operations, classes) {
  const heading = (name) => element("th", { scope: "col" }, element("span", {}, name));
  const line = ([operation, results]) => {
    const cell = (name) => {
      const result = results.get(name) ?? "untried";
      const [className, mark] = RESULTS[result];
      return element("td", { className, title: `${operation} on ${name}: ${result}` }, mark);
    };
    return element("tr", {}, element("th", { scope: "row" }, operation), classes.map(cell));
  };
  const head = element("thead", {}, element("tr", {}, element("th", {}), classes.map(heading)));
  return element("table", {}, head, element("tbody", {}, operations.map(line)));
}

function showLearned({ coverage, rules }, { words, trouble }) {
  const all = Object.entries(coverage ?? {}).map(([name, results]) => [name, new Map(Object.entries(results))]);
  const classes = [...new Set(all.flatMap(([, results]) => [...results.keys()]))];
  classes.sort(new Intl.Collator("en", { numeric: true }).compare);

  const totals = { compiles: 0, refused: 0, crashes: 0, untried: 0 };
  for (const [, results] of all) for (const name of classes) totals[results.get(name) ?? "untried"]++;
  const key = ([result, [tone, mark]]) => element("span", { className: `tag ${tone}` }, `${mark} ${result}: ${totals[result]}`);
  byId("legend").replaceChildren(...Object.entries(RESULTS).map(key));

  const hasWords = matcher(words.value);
  const hasTrouble = (results) => [...results.values()].some((result) => result !== "compiles");
  const fits = ([name, results]) => hasWords(name.toLowerCase()) && (!trouble.checked || hasTrouble(results));
  byId("heat").replaceChildren(heatMap(all.filter(fits), classes));

  const ruleRow = ([what, why]) => element("div", { className: "rule" }, element("code", {}, what), quiet(why));
  byId("rules").replaceChildren(list(rules.filter((rule) => hasWords(rule.join(" ").toLowerCase())), 15, ruleRow));
}

const ready = unpack(data.learned).then((builds) => {
  if (builds.length === 0) return;
  const option = ({ label, toolchain }, at) => new Option(`${label} on ${toolchain.name} (${toolchain.version})`, at);
  byId("scope").elements.build.append(...builds.map(option));
  watch(byId("scope"), (fields) => showLearned(builds[fields.build.value], fields));
  byId("untried").hidden = true;
  byId("learned").hidden = false;
});
