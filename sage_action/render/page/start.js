// Wires each comparison's buttons and pictures to its list, and follows the address.

function itemAt(list, svg, event) {
  const columns = Number(svg.dataset.columns);
  const box = svg.getBoundingClientRect();
  const [x, y] = [event.clientX - box.left, event.clientY - box.top].map((px) => Math.floor((px * columns) / box.width));
  return list.items.filter((item) => item.outcome === svg.dataset.cells && !item.outside)[y * columns + x];
}

function setUp(section) {
  const list = new ItemList(section);
  for (const button of section.querySelectorAll("[data-show], [data-tag]")) {
    button.addEventListener("click", () => list.go({ outcome: button.dataset.show, tag: button.dataset.tag }));
  }
  for (const svg of section.querySelectorAll("[data-cells]")) {
    svg.addEventListener("mousemove", (event) => (svg.parentElement.title = itemAt(list, svg, event)?.id ?? ""));
    svg.addEventListener("click", (event) => {
      const item = itemAt(list, svg, event);
      if (item) list.go({ outcome: item.outcome, search: item.id, open: [item.id] });
    });
  }
  section.querySelectorAll(".diff").forEach(markEdit);
  return list;
}

const lists = [...document.querySelectorAll(".comparison")].map(setUp);

function followAddress() {
  const hadFocus = document.activeElement.closest(".items");
  const target = lists.map((list) => list.restore()).findLast(Boolean);
  target?.scrollIntoView();
  if (target?.matches("details")) focusOn(target);
  else if (hadFocus) hadFocus.firstChild?.firstChild.focus({ preventScroll: true });
}

addEventListener("popstate", followAddress);
followAddress();
