// Keeps each comparison's view in the page's address, as in #c1.outcome=win&c1.item=refund-7.

const FILTERS = ["outcome", "tag", "search"];

// Gives the filters, the open items unless those are left to the page, and whether the address names the comparison.
function viewInAddress(name) {
  const address = new URLSearchParams(location.hash.slice(1));
  const view = Object.fromEntries(FILTERS.map((filter) => [filter, address.get(`${name}.${filter}`) ?? ""]));
  if (address.has(`${name}.item`)) view.open = address.getAll(`${name}.item`);
  view.isNamed = [...address.keys()].some((key) => key.split(".")[0] === name);
  return view;
}

// Gives the address with one comparison's view replaced.
function addressOf(name, view, others = location.hash.slice(1)) {
  const kept = [...new URLSearchParams(others)].filter(([key]) => key.includes(".") && !key.startsWith(`${name}.`));
  const filters = FILTERS.filter((filter) => view[filter]).map((filter) => [`${name}.${filter}`, view[filter]]);
  const open = view.open ? (view.open.length ? view.open : [""]).map((id) => [`${name}.item`, id]) : [];
  return `#${new URLSearchParams([...kept, ...filters, ...open]).toString() || name}`;
}
