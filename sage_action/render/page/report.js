"use strict";
// Every text from the report goes in as a text node, never as markup.
const PAGE = 100;
const OUTCOMES = {
  regression: "Regression",
  win: "Win",
  unknown: "No result",
  both_fail: "Fails on both",
  both_pass: "Passes on both",
};
const LISTS = { tools: "Tool calls", files: "Files", denied: "Denied tools" };

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function field(title, text) {
  return [element("h4", "", title), element("pre", "", text)];
}

function side(name, [state, output, reason, summary, ...lists]) {
  const [title, reply] = field(`${name}: ${state}`, output || "(no output recorded)");
  const done = lists.flatMap(([label, entries]) => [element("h5", label, LISTS[label]), bullets(entries)]);
  return element("div", "", title, element("p", "", summary), reply, element("p", "", reason), ...done);
}

function bullets(entries) {
  return element("ul", "", ...entries.map((entry) => element("li", "", entry)));
}

function row(item, open) {
  const title = [element("b", "", OUTCOMES[item.outcome]), " ", element("code", "", item.id), item.remark];
  const node = element("details", item.outcome, element("summary", "", ...title));
  if (item.input) node.append(...field("Input", item.input));
  if (item.expected) node.append(...field("Expected", item.expected));
  node.append(element("div", "sides", side("Base", item.base), side("Head", item.head)));
  node.open = open;
  return node;
}

function setUp(section) {
  const find = (selector) => section.querySelector(selector);
  const items = JSON.parse(find("script").textContent);
  const [outcome, tag, search] = ["outcome", "tag", "search"].map((name) => find(`[name=${name}]`));
  const list = find(".items");
  const more = find(".more");
  let matches = [];

  function extend() {
    const start = list.children.length;
    const rows = matches
      .slice(start, start + PAGE)
      .map((item, n) => row(item, matches.length === 1 || (start + n < 3 && item.telling)));
    list.append(...rows);
    more.hidden = list.children.length === matches.length;
    const [shown, found] = [list.children.length, matches.length].map((n) => n.toLocaleString("en"));
    find("[role=status]").textContent = `Showing ${shown} of ${found}`;
    return rows[0];
  }

  function show(found) {
    matches = found;
    list.replaceChildren();
    return extend();
  }

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const text = (item) => [item.id, item.input, item.expected, ...item.base.slice(1), ...item.head.slice(1)];
    const has = (item) => words.every((word) => (item.text ??= text(item).join("\n").toLowerCase()).includes(word));
    const tagged = (item) => !tag.value || item.tags.includes(tag.value);
    return show(items.filter((item) => (!outcome.value || item.outcome === outcome.value) && tagged(item) && has(item)));
  }

  function itemAt(svg, event) {
    const columns = Number(svg.dataset.columns);
    const box = svg.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((px) => Math.floor((px * columns) / box.width));
    return items.filter((item) => item.outcome === svg.dataset.cells && !item.outside)[y * columns + x];
  }

  const focus = (node) => node?.querySelector("summary").focus();
  for (const name of new Set(items.flatMap((item) => item.tags).sort())) tag.add(new Option(name, name));
  tag.parentElement.hidden = tag.length === 1;
  find(".filters").addEventListener("input", filter);
  more.addEventListener("click", () => focus(extend()));
  for (const button of section.querySelectorAll("[data-show]")) {
    button.addEventListener("click", () => {
      [outcome.value, tag.value, search.value] = [button.dataset.show, "", ""];
      focus(filter());
    });
  }
  for (const svg of section.querySelectorAll("[data-cells]")) {
    svg.addEventListener("mousemove", (event) => (svg.parentElement.title = itemAt(svg, event)?.id ?? ""));
    svg.addEventListener("click", (event) => {
      const item = itemAt(svg, event);
      if (!item) return;
      [outcome.value, tag.value, search.value] = [item.outcome, "", item.id];
      focus(show([item]));
    });
  }
  filter();
}

document.querySelectorAll(".comparison").forEach(setUp);
