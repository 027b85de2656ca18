/** The frame and the tables of a page that runs no script and loads nothing. */
import type { ComponentChild, VNode } from 'preact';
import { renderToString } from 'preact-render-to-string';
import { html } from './html.ts';
import { STYLE } from './style.ts';

export type Column<Row> = [title: string, cell: (row: Row) => ComponentChild, kind?: 'number'];

export function table<Row>(rows: readonly Row[], columns: Column<Row>[]): VNode {
  const line = (row: Row) => columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row)}</td>`);
  return html`<table>
    <tr>
      ${columns.map(([name, , kind]) => html`<th class=${kind}>${name}</th>`)}
    </tr>
    ${rows.map(
      (row) =>
        html`<tr>
          ${line(row)}
        </tr>`,
    )}
  </table>`;
}

export function section<Row>(title: string, rows: readonly Row[], columns: Column<Row>[]): VNode | undefined {
  if (rows.length === 0) return undefined;
  return html`<section>
    <h2>${title}</h2>
    ${table(rows, columns)}
  </section>`;
}

export const tile = (title: string, figure: string, detail: string): VNode =>
  html`<div class="tile">${title}<b>${figure}</b><span class="quiet">${detail}</span></div>`;

/** `2030-01-31 12:00 UTC`. */
export const formatMinute = (atMs: number): string =>
  `${new Date(atMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** `moreStyle` is not escaped. */
export function documentOf(title: string, body: ComponentChild, moreStyle = ''): string {
  const page = html`<html lang="en">
    <head>
      <meta charset="utf-8" />
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
      <meta name="viewport" content="width=device-width" />
      <title>${title}</title>
      <style dangerouslySetInnerHTML=${{ __html: STYLE + moreStyle }} />
    </head>
    <body>
      <h1>${title}</h1>
      ${body}
    </body>
  </html>`;
  return `<!doctype html>\n${renderToString(page)}`;
}
