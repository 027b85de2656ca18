/** As in EC2's filters: `*` is any text, `?` is one character or none, and a backslash makes the next one plain. */
export function matchesFilter(pattern: string, value: string | undefined): boolean {
  if (value === undefined || !/[*?\\]/.test(pattern)) return value === pattern;
  // Whether the pattern so far matches the value's first 0, 1, 2, … characters. A RegExp could backtrack for ever.
  const characters = Array.from(value);
  let matched = [true, ...characters.map(() => false)];
  for (const [token] of pattern.matchAll(/\\.|./gsu)) {
    const [before, shortest] = [matched, matched.indexOf(true)];
    if (shortest < 0) return false;
    const plain = token.replace(/^\\(?=.)/su, '');
    matched = before.map((already, length) => {
      if (token === '*') return length >= shortest;
      const follows = before[length - 1] === true;
      return token === '?' ? already || follows : follows && characters[length - 1] === plain;
    });
  }
  return matched.at(-1) === true;
}
