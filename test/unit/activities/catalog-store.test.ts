import { hash } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { pino } from 'pino';
import { z } from 'zod';
import { soldSpecSchema } from '../../../activities/aws/catalog/specs.ts';
import { cached } from '../../../activities/cached.ts';
import { storedMap, storedSet } from '../../../activities/catalog/store.ts';
import { configMap } from '../../support/catalog-config-map.ts';

const here = () => 'here';
const numbers = z.array(z.number());

test('a price list that hangs is not waited for, and takes over when it answers', async () => {
  const held = configMap();
  const earlier = held.store();
  earlier.entry('prices', numbers, here).noteLoaded([1]);
  await earlier.save();

  const slow = Promise.withResolvers<number[]>();
  const stored = held.store().entry('prices', numbers, here);
  const read = cached(pino({ level: 'silent' }), { what: 'prices', maxAge: 60_000, load: () => slow.promise, stored });
  expect(await read()).toEqual([1]);
  slow.resolve([2]);
  expect(await read.latest()).toEqual([2]);
});

test('an entry of another region, a damaged one and one of another form count as none', async () => {
  const held = configMap();
  const store = held.store();
  store.entry('prices', numbers, here).noteLoaded([1]);
  await store.save();
  held.data.damaged = held.data.prices.slice(0, 20);
  const entries = [
    store.entry('prices', numbers, here),
    store.entry('prices', numbers, () => 'there'),
    store.entry('prices', storedSet, here),
    store.entry('damaged', numbers, here),
  ];
  expect(await Promise.all(entries.map((entry) => entry.read()))).toEqual([[1], undefined, undefined, undefined]);
});

test('only a change is written, and a write that fails is made later', async () => {
  const held = configMap();
  const store = held.store();
  const [entry, value] = [store.entry('prices', numbers, here), [1]];
  entry.noteLoaded(value);
  held.down = true;
  await expect(store.save()).rejects.toThrow();
  held.down = false;
  await store.save();
  entry.noteLoaded(value);
  await store.save();
  expect([held.writes, await entry.read()]).toEqual([1, [1]]);
});

test('2,000 types in six zones, each with its own spot price, take under a third of a ConfigMap', async () => {
  let draws = 0;
  // Hashes compress worse than real names and prices do.
  const draw = () => parseInt(hash('sha256', String(draws++)).slice(0, 7), 16);
  const names = Array.from({ length: 2000 }, (_, index) => `${draw().toString(36)}.${index % 48}xlarge`);
  const places = names.flatMap((name) => [...'abcdef'].map((zone) => `${name} ap-southeast-2${zone}`));
  const hardware = { arch: 'amd64', interfaces: 8, addressesPerInterface: 30, usageClasses: ['on-demand', 'spot'] };
  const specs = names.map((name, index) => [name, { name, vcpus: index % 192, memoryMiB: index * 512, ...hardware }]);
  const priced = (keys) => new Map(keys.map((key) => [key, draw()]));
  const held = configMap();
  const store = held.store();
  store.entry('types', storedMap(soldSpecSchema), here).noteLoaded(new Map(specs));
  store.entry('zones', storedSet, here).noteLoaded(new Set(places));
  store.entry('on-demand', storedMap(z.number()), here).noteLoaded(priced(names));
  store.entry('spot', storedMap(z.number()), here).noteLoaded(priced(places));
  await store.save();
  expect(Object.keys(held.data)).toHaveLength(4);
  expect(JSON.stringify(held.data).length).toBeLessThan(2 ** 20 / 3);
});
