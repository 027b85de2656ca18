import { expect, test } from '@jest/globals';
import { readNotice } from '../../../model/clouds/notice.ts';
import { readJobWait } from '../../../model/stored/job-wait.ts';
import { read } from './files.ts';
import { storedState } from '../../../model/stored/state.ts';

const { data } = read('state.yaml');
const edited = (key, pattern, written) => storedState({ data: { [key]: data[key].replace(pattern, written) } })[key];

test.each(['backoffs', 'devices', 'allocatable', 'fruitless', 'evictions'])(
  'an entry of %s whose time no Date can hold is dropped, and no other',
  (key) => {
    expect(edited(key, /(?<=Ms":)\d+/, '1e20')).toEqual(storedState({ data })[key].slice(1));
  },
);

test('an annotation with such a time counts as none', () => {
  const both = (sinceMs) => [
    readJobWait(JSON.stringify({ reason: 'drift', sinceMs })),
    readNotice(JSON.stringify({ kind: 'maintenance', detail: '', sinceMs })),
  ];
  expect(both(1e12)).toMatchObject([{ sinceMs: 1e12 }, { sinceMs: 1e12 }]);
  expect(both(1e20)).toEqual([undefined, undefined]);
});

test('a count of devices that would fill the heap is dropped', () => {
  expect(edited('devices', '"count":1', '"count":2147483648')).toEqual([]);
});
