/** The encodings, paging and filters that AWS's APIs share. */
import XmlBuilder from 'fast-xml-builder';
import * as z from 'zod';
import { matchesFilter } from '../../model/clouds/aws/wildcards.ts';
import { ApiError } from '../faults.ts';

export { ApiError };

/** `hungUp` is aborted when the caller has gone. */
export type Action = (input: unknown, hungUp: AbortSignal) => object | Promise<object>;

/** An action that first checks its input. A parameter that the simulator would ignore is refused. */
export function action<T>(schema: z.ZodType<T>, run: (input: T, hungUp: AbortSignal) => ReturnType<Action>): Action {
  return (input, hungUp) => {
    const { data, error } = schema.safeParse(input);
    if (!error) return run(data, hungUp);
    const [issue] = error.issues;
    const code = issue?.code === 'unrecognized_keys' ? 'UnknownParameter' : 'InvalidParameterValue';
    throw new ApiError(code, `${issue?.path.join('.')}: ${issue?.message}`);
  };
}

/** EC2's flat form, `Filter.1.Value.2=x`, as objects and arrays. */
export function unflatten(fields: [path: string[], value: string][]): unknown {
  const leaf = fields.find(([path]) => path.length === 0);
  if (leaf) return leaf[1];
  const children = [...Map.groupBy(fields, ([path]) => path[0] ?? '')].map(
    ([key, group]) => [key, unflatten(group.map(([path, value]) => [path.slice(1), value]))] as const,
  );
  return children[0]?.[0] === '1' ? children.map(([, child]) => child) : Object.fromEntries(children);
}

const builder = new XmlBuilder({});

/** EC2 wraps each member of a list in `<item>`. */
function withItems(value: unknown): unknown {
  if (Array.isArray(value)) return { item: value.map(withItems) };
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, withItems(child)]));
}

export const toXml = (root: string, content: object): string =>
  `<?xml version="1.0" encoding="UTF-8"?>\n${builder.build({ [root]: withItems(content) })}`;

export const paging = (most: number) => ({
  MaxResults: z.coerce.number().int().min(5).max(most).optional(),
  NextToken: z.string().regex(/^\d+$/).optional(),
});

/** One page of the matching items. The token is a place in `all`, so that it survives a change in what matches. */
export function pageOf<T>(
  all: readonly T[],
  input: { MaxResults?: number; NextToken?: string },
  pageSize: number,
  matches: (item: T) => boolean = () => true,
): { items: T[]; nextToken?: string } {
  const items: T[] = [];
  for (const [index, item] of all.entries()) {
    if (index < Number(input.NextToken ?? 0) || !matches(item)) continue;
    if (items.length === Math.min(pageSize, input.MaxResults ?? Infinity)) return { items, nextToken: String(index) };
    items.push(item);
  }
  return { items };
}

export const filters = z.array(z.strictObject({ Name: z.string(), Value: z.array(z.string()) })).default([]);

export type Tags = Record<string, string>;

/** Every filter must match, each by any of its values. */
export function passes(given: z.output<typeof filters>, tags: Tags, fields: Record<string, string> = {}): boolean {
  return given.every(({ Name, Value }) => {
    if (Name === 'tag-key') return Value.some((key) => key in tags);
    if (Name.startsWith('tag:')) return Value.some((value) => matchesFilter(value, tags[Name.slice('tag:'.length)]));
    if (!(Name in fields)) throw new ApiError('InvalidParameterValue', `The filter '${Name}' is invalid`);
    return Value.some((value) => matchesFilter(value, fields[Name]));
  });
}

const tag = z.strictObject({
  Key: z
    .string()
    .min(1)
    .max(128)
    .regex(/^(?!aws:)/i),
  Value: z.string().max(256).default(''),
});

/** Read as the tags for each resource type. */
export const tagSpecifications = (...resourceTypes: [string, ...string[]]) =>
  z
    .array(z.strictObject({ ResourceType: z.enum(resourceTypes), Tag: z.array(tag).max(50) }))
    .default([])
    .transform((specifications) => {
      const tagsOf = (list: z.output<typeof tag>[]): Tags => Object.fromEntries(list.map((t) => [t.Key, t.Value]));
      return Object.fromEntries(specifications.map(({ ResourceType, Tag }) => [ResourceType, tagsOf(Tag)]));
    });

export const tagSet = (tags: Tags): object[] => Object.entries(tags).map(([key, value]) => ({ key, value }));
