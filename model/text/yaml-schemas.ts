/** Which unquoted words of a YAML document are numbers and booleans. kubectl and YAML 1.2 disagree on some. */
import { FAILSAFE_SCHEMA, Type } from 'js-yaml-4';

const scalar = (name: string, spelling: RegExp, construct: (written: string) => unknown) =>
  new Type(`tag:yaml.org,2002:${name}`, {
    kind: 'scalar',
    resolve: (written: string | null) => spelling.test(written ?? ''),
    construct,
  });

/** A hash such as `12e999` stays text. */
const finite = (read: (written: string) => number) => (written: string) =>
  Number.isFinite(read(written)) ? read(written) : written;

/** Go's spelling: `0644` is octal, and `1_000` is a thousand. */
function goNumber(written: string): number {
  const digits = written.replace(/^[-+]|_/g, '').replace(/^0(?=[0-7]+$)/, '0o');
  return written.startsWith('-') ? 0 - Number(digits) : Number(digits);
}

const NULL = scalar('null', /^(~|null|Null|NULL|)$/, () => null);
const MERGE = scalar('merge', /^<<$/, String);

const OF_YAML_12 = [
  NULL,
  scalar('bool', /^(true|True|TRUE|false|False|FALSE)$/, (written) => /^t/i.test(written)),
  scalar('int', /^([-+]?\d+|0o[0-7]+|0x[\da-fA-F]+)$/, finite(Number)),
  scalar('float', /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/, finite(Number)),
];

const OF_KUBECTL = [
  NULL,
  scalar('bool', /^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF|[tT]rue|TRUE|[fF]alse|FALSE)$/, (written) =>
    /^(y|t|on)/i.test(written),
  ),
  scalar('int', /^[-+]?(\d[\d_]*|0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+)$/, finite(goNumber)),
  scalar('float', /^[-+]?(\.\d+|\d[\d_]*(\.[\d_]*)?)([eE][-+]?\d+)?$/, finite(goNumber)),
  MERGE,
];

/** Tags that other tools put on a value, such as `!unsafe`, are ignored. */
const explicit = (['scalar', 'sequence', 'mapping'] as const).map((kind) => new Type('', { kind, multi: true }));

export const YAML_SCHEMAS = {
  plain: FAILSAFE_SCHEMA.extend({ implicit: OF_YAML_12, explicit }),
  merging: FAILSAFE_SCHEMA.extend({ implicit: [...OF_YAML_12, MERGE], explicit }),
  kubectl: FAILSAFE_SCHEMA.extend({ implicit: OF_KUBECTL, explicit }),
};
