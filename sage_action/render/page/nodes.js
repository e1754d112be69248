// Builds the page's nodes. Every text from the report goes in as a text node, never as markup.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// Holds a user's or a model's text, which runs in its own direction and leaves its neighbours alone.
function written(tag, className, ...children) {
  const node = element(tag, className, ...children);
  node.dir = "auto";
  return node;
}

// Cuts text[from, to) at the ordered `spans`, and gives each piece with whether it lies in one.
function* pieces(spans, from, to) {
  for (const [start, end] of spans) {
    if (end <= from || start >= to) continue;
    if (start > from) yield [from, start, false];
    yield [Math.max(start, from), (from = Math.min(end, to)), true];
  }
  if (from < to) yield [from, to, false];
}

// Gives a text with the matches of `pattern` in <mark>, and the spans in `changes` in `changeTag`.
function marked(text, pattern, changes = [], changeTag = "") {
  const hits = pattern ? [...text.matchAll(pattern)].map((hit) => [hit.index, hit.index + hit[0].length]) : [];
  const withHits = (from, to) =>
    [...pieces(hits, from, to)].map(([start, end, isHit]) =>
      isHit ? element("mark", "", text.slice(start, end)) : text.slice(start, end),
    );
  return [...pieces(changes, 0, text.length)].flatMap(([start, end, isChange]) =>
    isChange ? [element(changeTag, "", ...withHits(start, end))] : withHits(start, end),
  );
}
