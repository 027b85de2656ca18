/** Whether a parsed YAML or JSON value has keys, and is neither a list nor a scalar. */
export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
