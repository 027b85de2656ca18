import { cpSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, test } from '@jest/globals';
import { waitFor } from '../../../lab/wait.ts';
import { disruptionBudget } from '../../../lab/workloads.ts';
import { MAX_NODES, service, startRig } from '../../support/faults/rig.ts';

const SABOTAGE = [
  // A repeated call buys again, and a lost reply is not looked into.
  [
    'activities/aws/ec2-cloud.ts',
    /create: \(request, call\) =>/,
    '$& (call.input.ClientToken = crypto.randomUUID()) &&',
  ],
  ['workflows/launch.ts', /machines\.length >= request\.count/, 'false'],
  // A drain sees no pods, and templates are never deleted.
  ['activities/kubernetes/drain/removal-check.ts', /await podsOn\(kube, node\.name\)/, '[]'],
  ['activities/cloud-activities.ts', /cloud\.removeLeftovers\(.*\)/, '[]'],
];

/** In a bundle, the code of each source file follows a comment with its path. */
function sabotage(build, source, sound, broken) {
  const heading = new RegExp(`^(// |/\\*+/ "\\./)${source}`, 'm');
  const bundles = globSync(`${build}/**/*.js`).map((file) => [file, readFileSync(file, 'utf8')]);
  const [file, text] = bundles.find(([, each]) => heading.test(each));
  const start = text.search(heading);
  expect([source, sound.test(text.slice(start))]).toEqual([source, true]);
  writeFileSync(file, text.slice(0, start) + text.slice(start).replace(sound, broken));
}

test('the invariant checker catches a build that is broken on purpose', async () => {
  // Inside the checkout, where it finds its packages.
  mkdirSync('.cache', { recursive: true });
  const folder = resolve(mkdtempSync('.cache/broken-'));
  cpSync('dist', folder, { recursive: true });
  for (const change of SABOTAGE) sabotage(folder, ...change);
  const { world, lab, cloud, check, machineOf, stop } = await startRig({ program: `${folder}/cli/main.js` });
  try {
    cloud.faults.loseReply('CreateFleet');
    await lab.apply(disruptionBudget('web', { app: 'web', minAvailable: MAX_NODES }));
    const node = await world.deploy(service('web', MAX_NODES));
    await world.workflowOf(node).signal('drain');
    await waitFor('the machine to end', () => machineOf(node).endedAtMs);
    await world.nodeGone(node.metadata.name);
    await waitFor('its pod to go', async () =>
      (await lab.pods()).every(({ spec }) => spec.nodeName !== node.metadata.name),
    );
    expect(await check.verdict(30_000)).toEqual(
      expect.arrayContaining(
        [
          /^\d+ machines were made for \S+, where/,
          /^a limit was crossed/,
          /removed undrained/,
          /budget of web was violated/,
          /^template .* is leaked/,
        ].map((each) => expect.stringMatching(each)),
      ),
    );
  } finally {
    await stop();
    rmSync(folder, { recursive: true });
  }
});
