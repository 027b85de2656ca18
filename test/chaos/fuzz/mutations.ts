/** Turns a valid input, a text or a JSON value, into one that is a little wrong. */
import * as fc from 'fast-check';

/** The most that the API server takes for an object's annotations. */
const LONGEST_TEXT = 256 * 1024;

const NAMES = ['__proto__', 'constructor', 'toString', ''];
const TOKENS = [
  ...'0 9 - . , ; : = ! * ? " \' \\ ( ) [ ] { } < > & # % / | $ ^ + e e999 Ei m s true null'.split(' '),
  ...[' ', '\t', '\n', '\r', '\0', '\ufeff', '\ud800', 'é', '__proto__', 'constructor', '&a [*a]', '{{', '(.*)*'],
];
const VALUES = [null, true, 0, -1, 0.5, 1e308, '1e999', ...NAMES, [], {}, [null], [[]], [{}]];
const NUMBERS = [0, 1, -1, 0.5, 1e-9, 1000, 2 ** 31, 2 ** 53, 1e20, 1e308];

/** The last four keep the syntax, so that the input gets to the code behind the parser. */
const KINDS = ['insert', 'repeat', 'cut', 'replace', 'remove', 'number', 'number', 'copy', 'rename'];

const unbiased = (...choices) => fc.noBias(fc.constantFrom(...choices));
const change = fc.record({
  place: fc.noBias(fc.nat()),
  at: fc.noBias(fc.nat()),
  length: fc.nat(12),
  token: unbiased(...TOKENS),
  times: unbiased(1, 1, 1, 1, 2, 400, LONGEST_TEXT),
  value: unbiased(...VALUES),
  number: unbiased(...NUMBERS),
  kind: unbiased(...KINDS),
});

/** Each further change makes a refusal likelier, and so half of the inputs have only one. */
export const changes = fc.noBias(fc.oneof(fc.tuple(change), fc.array(change, { minLength: 2, maxLength: 3 })));

const among = (list, n) => list[n % list.length];
const isObject = (value) => typeof value === 'object' && value !== null;

function jsonIn(text) {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Puts `part` in the place of one of the pattern's matches. */
function replacingOne(text, pattern, at, part) {
  const match = among([...text.matchAll(pattern)], at);
  return match ? text.slice(0, match.index) + part + text.slice(match.index + match[0].length) : text + part;
}

function changedText(text, each) {
  const { at, length, token, times, number, kind } = each;
  // Many annotations, and most keys of a ConfigMap, hold JSON.
  const json = at % 5 > 0 && jsonIn(text);
  if (json) return JSON.stringify(mutated(json, [{ ...each, place: at }]));
  if (kind === 'number') return replacingOne(text, /\d+/g, at, number);
  if (kind === 'copy') return replacingOne(text, /\w+/g, at, among(text.match(/\w+/g) ?? NAMES, length));
  if (kind === 'rename') return replacingOne(text, /[a-z]+/gi, at, among(NAMES, length));
  const start = at % (text.length + 1);
  const [head, middle, tail] = [text.slice(0, start), text.slice(start, start + length), text.slice(start + length)];
  const many = (part) => part.repeat(times).slice(0, LONGEST_TEXT);
  if (kind === 'insert') return head + many(token) + middle + tail;
  return head + (kind === 'repeat' ? many(middle) : kind === 'replace' ? token : '') + tail;
}

const placesIn = (parent) =>
  Object.entries(parent).flatMap(([key, value]) => [[parent, key], ...(isObject(value) ? placesIn(value) : [])]);

function changeStructure([parent, key], places, each) {
  const { kind, at, times, value, number } = each;
  const old = parent[key];
  if (kind === 'copy') {
    const alike = places.map(([holder, name]) => holder[name]).filter((other) => typeof other === typeof old);
    parent[key] = structuredClone(among(alike, at));
  } else if (kind === 'remove' || (kind === 'rename' && !Array.isArray(parent))) {
    if (Array.isArray(parent)) parent.splice(key, 1);
    else delete parent[key];
    // Assigning to `__proto__` would set the prototype.
    const own = { value: old, enumerable: true, writable: true, configurable: true };
    if (kind === 'rename') Object.defineProperty(parent, among(NAMES, at), own);
  } else if (kind === 'replace') parent[key] = structuredClone(value);
  else if (typeof old === 'string') parent[key] = changedText(old, each);
  else if (typeof old === 'number') parent[key] = number;
  else if (Array.isArray(old)) old.push(...Array(Math.min(times, 50)).fill(old[0] ?? null));
  else parent[key] = typeof old === 'boolean' ? !old : structuredClone(value);
}

const hasNumber = ([parent, key]) => !isObject(parent[key]) && /\d/.test(parent[key]);

/** With `onlyText`, the structure stays as it is, as the API server ensures for annotations. */
export function mutated(sample, all, onlyText = typeof sample === 'string') {
  const holder = { input: structuredClone(sample) };
  for (const each of all) {
    const places = placesIn(holder).filter(([parent, key]) =>
      onlyText ? typeof parent[key] === 'string' : parent !== holder,
    );
    const numeric = each.kind === 'number' ? places.filter(hasNumber) : [];
    const place = among(numeric.length > 0 ? numeric : places, each.place);
    if (!place) break;
    if (onlyText) place[0][place[1]] = changedText(place[0][place[1]], each);
    else changeStructure(place, places, each);
  }
  return holder.input;
}
