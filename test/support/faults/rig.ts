/** A lab with a worker and two dispatchers, minutes turned into seconds, and the invariants watched. */
import { readFileSync } from 'node:fs';
import { load } from 'js-yaml';
import { waitFor } from '../../../lab/wait.ts';
import { deployment } from '../../../lab/workloads.ts';
import { watchInvariants } from '../invariants.ts';
import { startWorld } from '../world.ts';
import { startGate } from './temporal-gate.ts';

export const MAX_NODES = 6;
export const LONG = { timeoutMs: 240_000 };
const MARKER = 'marker-7f3a9c-never-to-be-seen';

const SETTINGS = {
  limits: { nodes: MAX_NODES },
  maxNodeSize: { cpu: 2 },
  launch: { cloudLag: '2s', registrationTimeout: '20s' },
  leaderElection: { leaseDuration: '6s' },
  pools: { emptyFor: '2s' },
  sweep: { interval: '3s', templateAge: '3s' },
  backoff: Object.fromEntries(
    ['capacity', 'quota', 'configuration', 'registration', 'interruption', 'probe', 'fruitless'].map((cause) => [
      cause,
      '3s',
    ]),
  ),
  steering: { timeout: '3s' },
  drain: { timeout: '30s', retryAfter: '2s' },
};

const EC2_ACTIONS = {
  create: 'CreateLaunchTemplate',
  grow: 'CreateFleet',
  remove: 'TerminateInstances',
  delete: 'DeleteLaunchTemplate',
  list: 'DescribeInstances',
};

const read = (path) => readFileSync(path, 'utf8').trim();
const lineOfKey = (path) => read(path).split('\n')[2];

/** What Neap shows the cloud, other than on AWS. */
function credentialsOf({ config: { gcp, azure, oci, externalgrpc }, api }) {
  if (gcp ?? azure) return [read((gcp ?? azure).accessTokenFile)];
  if (oci) return [lineOfKey(/^key_file=(.*)/m.exec(read(oci.configFile))[1])];
  if (externalgrpc) return [lineOfKey(load(read(externalgrpc.cloudConfig)).key)];
  return api ? [api.token] : [];
}

/** Each pod takes a node, and holds a secret. */
export function service(name, replicas, more = {}) {
  const manifest = deployment(name, { replicas, cpu: '1100m', annotations: { note: MARKER }, ...more });
  manifest.spec.template.spec.containers[0].env = [{ name: 'PASSWORD', value: MARKER }];
  return manifest;
}

/** Workflows continue as new every few turns, so that they always do so with work in flight. */
export async function startRig({ settings = {}, ...options } = {}) {
  const world = await startWorld({ rollOverAt: 80, ...options });
  const { lab, cloud } = world;
  // The lab's Temporal and EC2 check neither.
  const secrets = { TEMPORAL_API_KEY: MARKER, TEMPORAL_TLS: 'false', AWS_SECRET_ACCESS_KEY: MARKER };
  const start = (role, env = {}) => world.start(role, { env: { ...secrets, ...env } });
  const configure = (more = {}) => world.configure({ ...SETTINGS, ...settings, ...more });
  const standingOf = ({ logs }) =>
    logs.findLast(({ event }) => /^(Leading|Recovering|StoodDown|ScalingStopped)$/.test(event))?.event;
  const dispatcherThatIs = (what, ...standings) =>
    waitFor(what, () => rig.dispatchers.find((each) => !each.frozen && standings.includes(standingOf(each))));

  await configure();
  const check = await watchInvariants(world, { limits: SETTINGS.limits, secrets: [MARKER, ...credentialsOf(cloud)] });
  const [worker, ...dispatchers] = await Promise.all(['worker', 'dispatcher', 'dispatcher'].map((role) => start(role)));
  let gate;
  const cleanUps = [];
  const rig = {
    ...{ world, lab, cloud, check, configure, worker, dispatchers },
    actions: cloud.actions ?? EC2_ACTIONS,
    leader: () => dispatcherThatIs('a leader', 'Leading'),
    /** After the loss of the fleet workflow, it may wait minutes for a launch that another fault holds up. */
    leaseHolder: () => dispatcherThatIs('a holder of the Lease', 'Leading', 'Recovering'),
    machineOf: ({ spec }) => cloud.instances().findLast(({ providerId }) => providerId === spec.providerID),

    /** Undoes something of the current test, whether or not that passes. `cleanUp` runs these, the last one first. */
    afterTest: (undo) => void cleanUps.unshift(undo),
    async cleanUp() {
      for (const undo of cleanUps.splice(0)) await undo();
    },

    async replaceWorker() {
      await world.kill(rig.worker);
      rig.worker = await start('worker', gate && { TEMPORAL_ADDRESS: gate.address });
    },

    /** Puts a gate between the worker and Temporal. It stays for later tests, which saves a restart each way. */
    async gateWorker() {
      if (!gate) {
        gate = await startGate(lab.temporal.address);
        await rig.replaceWorker();
      }
      rig.afterTest(() => Object.assign(gate, { onRequest: undefined, onReply: undefined }));
      return gate;
    },

    async replaceDispatcher(victim, { signal = 'SIGKILL', env } = {}) {
      await world.kill(victim, signal);
      const next = await start('dispatcher', env);
      rig.dispatchers = rig.dispatchers.map((each) => (each === victim ? next : each));
      return next;
    },

    async wipeTemporal() {
      await check.wiping(() => lab.stopTemporal({ wipe: true }));
      await lab.startTemporal();
    },

    stop() {
      check.stop();
      return world.stop().finally(() => gate?.stop());
    },
  };
  await rig.leader();
  return rig;
}
