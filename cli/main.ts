#!/usr/bin/env node
// Any Node must be able to parse this file, so the rest is loaded only after the check.
const LEAST_NODE = 24;

if (parseInt(process.versions.node) >= LEAST_NODE) void import('./program.ts');
else {
  console.error(
    `neap: needs Node ${LEAST_NODE} or later, and this is ${process.versions.node}; see https://nodejs.org`,
  );
  process.exitCode = 2;
}
