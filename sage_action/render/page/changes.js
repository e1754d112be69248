// Finds the words in which two texts differ.

// The mark of a cut is one token, whose count is no change. Scripts without spaces are compared letter by letter.
const TOKEN = /(\[… [\d,]+ characters cut …\])|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_])+|\S\p{M}*/gu;
const MOST_CELLS = 4_000_000;

// Gives the changed spans of each text. Texts that share little get none, since marking everything tells nothing.
function changedSpans(before, after) {
  const tokens = [before, after].map((text) => [...text.matchAll(TOKEN)]);
  const shared = sharedTokens(...tokens.map((found) => found.map((token) => (token[1] ? "[…" : token[0]))));
  if (2 * shared[0].size < Math.min(tokens[0].length, tokens[1].length) || !shared[0].size) return [[], []];
  return tokens.map((found, side) => {
    const spans = [];
    found.forEach((token, place) => {
      if (shared[side].has(place)) return;
      const start = place && !shared[side].has(place - 1) ? spans.pop()[0] : token.index;
      spans.push([start, token.index + token[0].length]);
    });
    // A cut may fall a little apart in the two texts, which leaves loose ends that are no change.
    const cuts = found.filter((token) => token[1]).map((token) => [token.index, token.index + token[0].length]);
    return spans.filter(([start, end]) => !cuts.some(([from, to]) => end >= from - 2 && start <= to + 2));
  });
}

// Gives the places, in each list, of a longest common subsequence. Of huge lists it compares only the ends.
function sharedTokens(old, now) {
  const shared = [new Set(), new Set()];
  const share = (i, j) => [i, j].forEach((place, side) => shared[side].add(place));
  let [start, oldEnd, nowEnd] = [0, old.length, now.length];
  for (; start < oldEnd && start < nowEnd && old[start] === now[start]; start++) share(start, start);
  while (start < oldEnd && start < nowEnd && old[oldEnd - 1] === now[nowEnd - 1]) share(--oldEnd, --nowEnd);
  const width = nowEnd - start + 1;
  if (width * (oldEnd - start + 1) > MOST_CELLS) return shared;
  const longest = new Uint16Array(width * (oldEnd - start + 1));
  const cell = (i, j) => (i - start) * width + j - start;
  for (let i = oldEnd - 1; i >= start; i--) {
    for (let j = nowEnd - 1; j >= start; j--) {
      const here = cell(i, j);
      longest[here] =
        old[i] === now[j] ? longest[here + width + 1] + 1 : Math.max(longest[here + width], longest[here + 1]);
    }
  }
  for (let i = start, j = start; i < oldEnd && j < nowEnd; ) {
    if (old[i] === now[j]) share(i++, j++);
    else if (longest[cell(i + 1, j)] >= longest[cell(i, j + 1)]) i++;
    else j++;
  }
  return shared;
}

// Marks the changed words in each run of removed lines of the skill's diff, and in the added lines after it.
function markEdit(diff) {
  const lines = [...diff.querySelectorAll("span")];
  const kinds = lines.map((line) => (line.matches(".removed") ? "-" : line.matches(".added") ? "+" : " "));
  for (const { index, 0: both, 1: removed } of kinds.join("").matchAll(/(?<!-)(-+)\++/g)) {
    const runs = [lines.slice(index, index + removed.length), lines.slice(index + removed.length, index + both.length)];
    const spans = changedSpans(...runs.map((run) => run.map((line) => ` ${line.textContent.slice(1)}`).join("")));
    markRun(runs[0], spans[0], "del");
    markRun(runs[1], spans[1], "ins");
  }
}

function markRun(lines, spans, tag) {
  let offset = 0;
  for (const line of lines) {
    const text = line.textContent;
    const own = spans.map(([start, end]) => [Math.max(1, start - offset), end - offset]).filter(([, end]) => end > 1);
    line.replaceChildren(...marked(text, null, own, tag));
    offset += text.length;
  }
}
