// Finds the items that hold what was typed, the best match first.

const escaped = (word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function textsOf(item) {
  const sides = [item.head, item.base].flatMap((side) => [side.output, side.reason, side.summary, ...side.lists.flatMap(([, entries]) => entries)]);
  const assertions = item.assertions.map(([name]) => name);
  return (item.texts ??= [item.id, item.input, item.expected, ...sides, ...assertions].filter(Boolean));
}

// Gives the matches and a pattern that highlights them. The words count one by one only if nothing has the phrase.
function search(items, query) {
  const words = query.split(/\s+/).filter(Boolean).map(escaped);
  if (!words.length) return { matches: items };
  const holding = (among, source) => {
    const pattern = new RegExp(source, "i");
    return among.filter((item) => textsOf(item).some((text) => pattern.test(text)));
  };
  const phrase = words.join("\\s+");
  const found = holding(items, phrase);
  if (found.length || words.length === 1) return { matches: ranked(found, phrase), pattern: new RegExp(phrase, "gi") };
  const longestFirst = words.sort((one, other) => other.length - one.length);
  const matches = longestFirst.reduce(holding, items);
  return { matches, pattern: new RegExp(longestFirst.join("|"), "gi"), isLoose: matches.length > 0 };
}

// Puts first the id that is the phrase, then the ids that start with it, and then those that hold it.
function ranked(items, phrase) {
  const tiers = [`^${phrase}$`, `^${phrase}`, phrase, ""].map((source) => [new RegExp(source, "i"), []]);
  for (const item of items) tiers.find(([pattern]) => pattern.test(item.id))[1].push(item);
  return tiers.flatMap(([, tier]) => tier);
}

// Gives the words around an item's first match, unless its id shows that already.
function matchInContext(item, pattern) {
  if (!pattern || item.id.search(pattern) >= 0) return "";
  const text = textsOf(item).find((each) => each.search(pattern) >= 0);
  const start = Math.max(0, text.search(pattern) - 20);
  return (start ? "…" : "") + text.slice(start, start + 200);
}
