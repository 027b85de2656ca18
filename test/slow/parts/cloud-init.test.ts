/** Real cloud-init's parser reads Neap's boot data. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { installPart } from '../../support/parts.ts';
import { prepared } from '../../unit/aws/instance-cloud-contract.ts';
import { startRig, startRke2Rig } from '../../unit/aws/rig.ts';

const PARSER = fileURLToPath(new URL('../../support/cloud-init.py', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'neap-cloud-init-'));

let part;
beforeAll(async () => void (part = await installPart('cloud-init')), 900_000);
afterAll(() => rmSync(scratch, { recursive: true }));

/** The scripts that cloud-init would run on a machine of this profile, in order. */
async function scriptsOf(start, profile) {
  const { cloud, request, userData } = await start({ profiles: [{ name: 'own', ...profile }] });
  await prepared(cloud, await request());
  const env = { PATH: `${part}/usr/bin:/usr/bin`, PYTHONPATH: `${part}/usr/lib/python3/dist-packages` };
  const args = ['-B', PARSER, mkdtempSync(join(scratch, 'cloud-'))];
  return JSON.parse(execFileSync('python3', args, { env, input: userData(), encoding: 'utf8' }));
}

const FIRST = '#!/bin/sh\necho "première" --neap-boot-data\n';
const RUNCMD = '#cloud-config\nruncmd:\n  - echo from-runcmd\n';
const SECOND = '#!/bin/sh\necho second\n';
const userData = [FIRST, RUNCMD, SECOND];

test("on RKE2 the agent starts after the user's scripts and runcmd", async () => {
  expect(await scriptsOf(startRke2Rig, { aws: { userData } })).toEqual([
    FIRST,
    SECOND,
    expect.stringContaining('echo from-runcmd'),
    expect.stringMatching(/^#!\/bin\/sh\n.*systemctl start --no-block rke2-agent.service\n$/s),
  ]);
});

test("on AL2023 it runs the user's scripts and the kernel's settings, and leaves the NodeConfig to nodeadm", async () => {
  expect(await scriptsOf(startRig, { aws: { userData }, sysctls: { 'vm.swappiness': 1 } })).toEqual([
    FIRST,
    SECOND,
    expect.stringContaining('vm.swappiness = 1'),
    expect.stringContaining('echo from-runcmd'),
  ]);
});
