// Draws one item. Its evidence is built only once it is opened.

const OUTCOMES = {
  regression: "Regression",
  win: "Win",
  unknown: "No result",
  both_fail: "Fails on both",
  both_pass: "Passes on both",
};
const LISTS = { tools: "Tool calls", files: "Files", denied: "Denied tools" };
const STATES = { pass: "passes", fail: "fails", unknown: "no result" };
const MET = { pass: ["good", "✓ Met"], fail: ["bad", "✗ Not met"], unknown: ["open", "? Unknown"] };

function itemRow(item, pattern, link, isOpen) {
  const context = matchInContext(item, pattern);
  const summary = element(
    "summary",
    "",
    element("b", "", item.label || OUTCOMES[item.outcome]),
    " ",
    written("code", "", ...marked(item.id, pattern)),
    item.remark,
    context && written("small", "", ...marked(context, pattern)),
  );
  const row = element("details", item.kinds.join(" "), summary);
  const fill = () => row.open && row.children.length === 1 && row.append(evidence(item, pattern, link));
  row.addEventListener("toggle", fill);
  row.open = isOpen;
  fill();
  return row;
}

function evidence(item, pattern, link) {
  const field = (title, text) => (text ? [element("h4", "", title), written("pre", "", ...marked(text, pattern))] : []);
  const [removed, added] = changedSpans(item.base.output ?? "", item.head.output ?? "");
  const isMarked = removed.length + added.length > 0;
  const sides = [
    side("Base", item.base, pattern, removed, "del", isMarked),
    side("Head", item.head, pattern, added, "ins", isMarked),
  ];
  const anchor = element("a", "", "Link to this item");
  anchor.href = link;
  return element(
    "div",
    "evidence",
    ...field("Input", item.input),
    ...field("Expected", item.expected),
    item.assertions.length && assertionTable(item.assertions, pattern),
    item.likeness && element("p", "", item.likeness),
    element("div", "sides", ...sides),
    element("p", "", anchor),
  );
}

function side(name, { state, output, reason, summary, lists }, pattern, changes, changeTag, isMarked) {
  const note = (text) => text && written("p", "", ...marked(text, pattern));
  const bullets = (entries) => element("ul", "", ...entries.map((entry) => written("li", "", ...marked(entry, pattern))));
  const reply = marked(output ?? "", pattern, changes, changeTag).flatMap((part) => (isMarked ? folded(part) : part));
  const lacking = output === null ? "No output was recorded" : "Empty";
  return element(
    "div",
    "",
    element("h4", "", `${name}: ${STATES[state]}`),
    note(summary),
    output?.trim() ? written("pre", "", ...reply) : state !== "unknown" && element("p", "lacking", lacking),
    note(reason),
    ...lists.flatMap(([label, entries]) => [element("h5", label, LISTS[label]), bullets(entries)]),
  );
}

// Puts a button in place of the middle of a long, unmarked stretch, so that the changes stay in sight.
function folded(part) {
  const ends = typeof part === "string" && part.match(/^(.{100,140}\s)(.{300,})(\s.{100,140})$/s);
  if (!ends) return part;
  const button = element("button", "", "Show what lies between");
  button.addEventListener("click", () => {
    const text = element("span", "", ends[2]);
    text.tabIndex = -1;
    button.replaceWith(text);
    text.focus({ preventScroll: true });
  });
  return [ends[1], button, ends[3]];
}

function assertionTable(assertions, pattern) {
  const rows = assertions.map(([name, ...states]) =>
    element(
      "tr",
      states[0] === states[1] ? "" : "changed",
      written("td", "", ...marked(name, pattern)),
      ...states.map((state) => element("td", `mark ${MET[state][0]}`, MET[state][1])),
    ),
  );
  const titles = ["Assertion", "Base", "Head"].map((title) => element("th", "", title));
  return element("table", "", element("tr", "", ...titles), ...rows);
}
