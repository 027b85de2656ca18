import { importOf } from '../../../cli/import/import.ts';
import { fileOf } from './files.ts';

/** The configuration has no type until it is parsed, so it comes back as the JSON that the command prints. */
export async function imported(objects: unknown, options = {}) {
  const result = JSON.parse(
    JSON.stringify(await importOf({ filename: [fileOf(objects)], cluster: 'shop', ...options })),
  );
  const lost: string[] = result.notCarried.map(({ setting }) => setting.replace(/.*?: /, ''));
  return { ...result, lost, profile: result.config.profiles[0] };
}

export const is = (key: string, operator: string, ...values: string[]) => ({ key, operator, values });
