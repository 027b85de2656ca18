import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/wait.ts';
import { deployment, pod } from '../../lab/workloads.ts';
import { complaintsOf, helmIn, install, prepareForRelease } from '../support/release.ts';
import { PROGRAM, startWorld } from '../support/world.ts';
import { fullTest } from '../support/tiers.ts';

const MARKER = 'marker-51c2e8-never-to-be-seen';

let world, lab;
beforeAll(async () => {
  world = await startWorld({ temporal: false });
  lab = world.lab;
});
afterAll(() => world?.stop());

const refused = (app, count) =>
  waitFor(`the scheduler to refuse ${app}`, async () => {
    const pods = await lab.pods(app);
    return pods.filter(({ status }) => status.conditions?.[0].reason === 'Unschedulable').length === count;
  });

test("beside another autoscaler, with the chart's read-only role and no Temporal, it says what it would do", async () => {
  await prepareForRelease(lab);
  for (const name of ['theirs-1', 'theirs-2']) {
    const labels = { 'node.kubernetes.io/instance-type': 'm5.2xlarge', 'topology.kubernetes.io/zone': 'us-east-1a' };
    await lab.kubelets.addNode({
      name,
      cpu: 8,
      memory: '30Gi',
      labels: { ...labels, 'karpenter.sh/nodepool': 'general' },
    });
  }
  await lab.apply(deployment('small', { cpu: '500m', replicas: 2, spread: false }));
  await world.running('small', 2);
  const { observer } = await install(lab, { observe: true });
  const said = (event, pattern) =>
    waitFor(`${event} ${pattern}`, () =>
      observer.lines.map((line) => JSON.parse(line)).find((line) => line.event === event && pattern.test(line.msg)),
    );

  const cost = await said('Cost', /^Today: 2 nodes at \$0.768\/h for 2 pods. Neap would run them on 1 node/);
  expect(cost.neap).toBeLessThan(0.1);
  await said('WouldRemove', /theirs-/);
  await lab.apply(deployment('large', { cpu: 12 }), deployment('huge', { cpu: 900 }));
  await said('WouldBuy', /^Would buy 1 × \w+\.4xlarge \(on-demand\).* for 1 pod: default\/large-/);
  await said('WouldNotBuy', /default\/huge-.*900/);
  const metrics = await (await observer.get({ port: 'http', path: '/metrics' })).text();
  expect(metrics).toContain('neap_observed_dollars_per_hour{bought_by="today"} 0.768');
  expect(await observer.exec('neap', 'report', '-c', '/etc/neap/config/neap.yaml')).toContain('$560.64 a month');

  const [role] = await lab.kube.list('/apis/rbac.authorization.k8s.io/v1/clusterroles', {
    labelSelector: 'app.kubernetes.io/name=neap',
  });
  expect(new Set(role.rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['list', 'watch']));
  expect(lab.cloud.calls.filter(({ action }) => !/^(Describe|Get)/.test(action))).toEqual([]);
  expect(observer.lines.filter((line) => line.includes('"Cost"'))).toHaveLength(1);
  expect(complaintsOf([observer])).toEqual([]);

  await observer.stop();
  expect(await observer.exited).toMatchObject({ code: 0 });
  await helmIn(lab, ['uninstall', 'neap']);
  await lab.remove(...['small', 'large', 'huge'].map((name) => deployment(name)));
  for (const name of ['theirs-1', 'theirs-2'])
    await lab.kube.patch(`/api/v1/nodes/${name}`, { spec: { unschedulable: true } });
  await waitFor('no pod', async () => (await lab.pods()).length === 0);
});

test('a snapshot holds no secret, and neap plan reads it back to what Neap then buys', async () => {
  const profiles = [
    { name: 'general', requirements: [{ key: 'neap.sh/instance-family', values: ['m5', 'c5', 'r5'] }] },
  ];
  const settings = { profiles, prices: { nodeFee: 0.01 }, aws: { userData: `#!/bin/sh\necho ${MARKER}` } };
  await world.configure({ ...settings, disruption: { emptyFor: '1h', consolidation: 'WhenEmpty' } });
  const web = deployment('web', {
    cpu: '700m',
    memory: '1Gi',
    replicas: 7,
    spread: false,
    annotations: { note: MARKER },
  });
  Object.assign(web.spec.template.spec.containers[0], { args: [MARKER], env: [{ name: 'KEY', value: MARKER }] });
  const ignored = pod('ignored', { cpu: 30, annotations: { 'neap.sh/ignore': 'true' } });
  await lab.apply(web, deployment('cache', { cpu: '300m', memory: '20Gi', replicas: 2, spread: false }), ignored);
  await Promise.all([refused('web', 7), refused('cache', 2)]);

  const planned = async () => {
    const { stdout, stderr } = await world.neap.command(['snapshot', '-c', world.neap.configPath]);
    expect([stderr, stdout.includes(MARKER)]).toEqual(['', false]);
    writeFileSync(join(lab.directory, 'snapshot.json'), stdout);
    const offline = { KUBECONFIG: '/dev/null', AWS_ACCESS_KEY_ID: undefined };
    return JSON.parse((await world.neap.command(['plan', '-f', 'snapshot.json', '-o', 'json'], offline)).stdout);
  };
  const plan = await planned();
  expect(plan).toMatchObject({ notes: [], unschedulable: [] });

  await lab.startTemporal();
  await world.start('run');
  await Promise.all([world.running('web', 7), world.running('cache', 2)]);
  const offerings = (nodes) => nodes.map(({ instanceType, zone }) => `${instanceType} ${zone}`).sort();
  expect(offerings(lab.cloud.live())).toEqual(offerings(plan.nodes));
  expect((await planned()).nodes).toEqual([]);
  const { hourlyCost } = await waitFor('a status with the nodes', async () => {
    const status = JSON.parse((await world.neap.command(['status', '-o', 'json'])).stdout);
    return status.nodes.length === plan.nodes.length && status;
  });
  expect(hourlyCost).toBeCloseTo(plan.hourlyCost, 6);
});

fullTest('status --watch follows a pause, and says when a limit holds pods back', async () => {
  const shown = [];
  const onLine = (line) => shown.push(JSON.parse(line));
  const watching = lab.spawn('status', process.execPath, [PROGRAM, 'status', '--watch', '-o', 'json'], { onLine });
  await world.configure({ limits: { nodes: 1 }, disruption: { emptyFor: '1h', drift: false } });
  await lab.apply(deployment('more', { cpu: 30 }));
  await waitFor('the limit', () => shown.at(-1)?.limits.some(({ limit, reached }) => limit === 'nodes' && reached));
  await world.neap.command(['pause']);
  await waitFor('the pause', () => shown.at(-1).paused);
  await watching.stop();
  expect(await watching.exited).toMatchObject({ code: 0 });
});
