// Finds where two texts differ: by line first, and then by word within the lines that changed.

// Indentation counts as a word, since it matters in code. So does each Chinese or Japanese character.
const LINES = /[^\n]+/g;
const WORDS =
  /^[ \t]+|[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\p{N}+(?:[.,]\p{N}+)+|[\p{L}\p{M}\p{N}_]+|\S/gmu;
// The largest table that one comparison may fill, which takes about 10 ms. Past it a whole stretch is marked.
const MAX_CELLS = 1_000_000;

/** Two lists of `[start, end]`: the stretches of `a` that `b` lacks, and those of `b` that `a` lacks. */
export function differences(a, b) {
  const words = (text, lines) =>
    lines.flatMap((line) => split(text.slice(line.start, line.end), WORDS, line.start));
  const changes = unmatched(split(a, LINES), split(b, LINES)).flatMap(([inA, inB]) =>
    unmatched(words(a, inA), words(b, inB)),
  );
  const stretches = (side) =>
    changes
      .filter((change) => change[side].length)
      .map((change) => [change[side][0].start, change[side].at(-1).end]);
  return [stretches(0), stretches(1)];
}

function split(text, pattern, offset = 0) {
  return Array.from(text.matchAll(pattern), ({ 0: piece, index }) => ({
    piece,
    start: offset + index,
    end: offset + index + piece.length,
  }));
}

/** The pairs of runs that lie between the pieces of the longest common subsequence. */
function unmatched(a, b) {
  const shorter = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shorter && a[head].piece === b[head].piece) head++;
  while (head + tail < shorter && a.at(-1 - tail).piece === b.at(-1 - tail).piece) tail++;
  [a, b] = [a.slice(head, a.length - tail), b.slice(head, b.length - tail)];
  if (a.length * b.length > MAX_CELLS) return [[a, b]];

  const common = commonLengths(a, b);
  const runs = [[[], []]];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i]?.piece === b[j]?.piece) {
      runs.push([[], []]);
      [i, j] = [i + 1, j + 1];
    } else if (j === b.length || (i < a.length && common(i + 1, j) >= common(i, j + 1)))
      runs.at(-1)[0].push(a[i++]);
    else runs.at(-1)[1].push(b[j++]);
  }
  return runs.filter(([inA, inB]) => inA.length || inB.length);
}

/** Returns a function that gives the length of the longest common subsequence from `a[i]` and `b[j]` on. */
function commonLengths(a, b) {
  const width = b.length + 1;
  const table = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      const at = i * width + j;
      table[at] =
        a[i].piece === b[j].piece ? table[at + width + 1] + 1 : Math.max(table[at + width], table[at + 1]);
    }
  }
  return (i, j) => table[i * width + j];
}
