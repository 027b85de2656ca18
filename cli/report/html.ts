import htm from 'htm';
import { h, type VNode } from 'preact';

// The package's types describe its CommonJS build.
const templates = htm as unknown as typeof htm.default;

/** What is put into such a template is text, whatever it holds. */
export const html = templates.bind(h) as (strings: TemplateStringsArray, ...values: unknown[]) => VNode;
