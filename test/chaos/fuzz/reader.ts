/** A process that reads each input that it is sent, and answers `read`, `refused` or the fault. */
import assert from 'node:assert';
import { UserError } from '../../../model/text/errors.ts';
import { TARGETS } from './targets.ts';

const inherited = () => [Object.prototype, Object, Object.prototype.toString].flatMap(Reflect.ownKeys).length;
const INHERITED = inherited();

/** What has been read is used in sums, and its times are printed. Neither may fail later. */
function assertUsable(value, key = 'the result', seen = new Set()) {
  if (typeof value === 'number') {
    assert(!Number.isNaN(value), `${key} is NaN`);
    assert(!key.endsWith('Ms') || !Number.isNaN(new Date(value).getTime()), `${key} is no time`);
  }
  assert(value !== Object && value !== Object.prototype && value !== Object.prototype.toString, `${key} is inherited`);
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  for (const [name, each] of value instanceof Map ? value : Object.entries(value))
    assertUsable(each, String(name), seen.add(value));
}

async function outcomeOf({ target, input }) {
  const { read, isRefusal = (error) => error instanceof UserError } = TARGETS[target];
  try {
    const result = await read(input, process.argv[2]);
    assertUsable(result);
    assert(inherited() === INHERITED, 'it has changed what every object inherits');
    return result === undefined ? 'refused' : 'read';
  } catch (error) {
    if (error instanceof assert.AssertionError) return error.message;
    return isRefusal(error) ? 'refused' : error.stack.slice(0, 2000).split('\n', 4).join('\n');
  }
}

function answer(outcome) {
  const { user, system } = process.cpuUsage();
  process.send({ outcome, cpuSeconds: (user + system) / 1e6 });
}

process.on('message', (message) => void outcomeOf(message).then(answer));
answer('ready');
