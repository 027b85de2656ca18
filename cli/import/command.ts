/** `neap import`: prints the configuration, under comments that say what the reader must know about it. */
import { counted, printable } from '../../model/text/wording.ts';
import { formatYaml } from '../../model/text/yaml.ts';
import { print, printJson, warn } from '../output.ts';
import { type ImportInput, importOf } from './import.ts';

export interface ImportOptions extends ImportInput {
  output: 'yaml' | 'json';
}

const section = (title: string, lines: string[]) =>
  lines.length > 0
    ? [`# ${title}`, ...lines.map((line) => `# - ${printable(line).replace(/[\u2028\u2029]/g, ' ')}`)]
    : [];

export async function importCommand(options: ImportOptions): Promise<void> {
  const result = await importOf(options);
  const { config, notCarried, notes, defaults, profiles } = result;
  if (options.output === 'json') printJson(result);
  else {
    const comments = [
      ...section(
        'Not carried over:',
        notCarried.map(({ setting, reason }) => `${setting}: ${reason}`),
      ),
      ...section('Check:', notes),
      ...section('Defaults that differ:', defaults),
      ...section(
        'What each profile can buy:',
        profiles.map(({ profile, detail }) => `${profile} ${detail}`),
      ),
    ];
    print([...comments, formatYaml(config).trimEnd()].join('\n'));
    if (notCarried.length > 0)
      warn(`${counted(notCarried.length, 'setting')} could not be carried over; see the top of the output`);
  }
  for (const { profile, canBuy, detail } of profiles) if (canBuy !== 'yes') warn(`profile ${profile} ${detail}`);
}
