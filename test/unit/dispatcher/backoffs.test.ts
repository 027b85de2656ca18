import { describe, expect, test } from '@jest/globals';
import { describeScope } from '../../../model/catalog/backoff.ts';
import { parseConfig } from '../../../model/config/document.ts';
import { LABEL } from '../../../model/kubernetes/keys.ts';
import { quotaGroupOf } from '../../../model/quotas/quota-group.ts';
import { ec2InstanceType } from '../../../model/clouds/aws/instance-type.ts';
import { fillFloor } from '../../../planner/capacity/floor.ts';
import { consolidate } from '../../../planner/consolidation/consolidate.ts';
import { plan } from '../../../planner/plan.ts';
import { OfferingBackoffs } from '../../../workers/dispatcher/backoff/offerings.ts';
import { allowing, ANSWERS, BOTH, fullCatalog, RefusingCloud } from '../../support/refusing-cloud.ts';
import { randomOf } from '../../support/scheduler/random.ts';
import {
  instanceType,
  M,
  pod,
  pods,
  reasons,
  relations,
  podTerm,
  replicas,
  S,
  snapshot,
  profileCatalog,
} from '../planner/builders.ts';
import { app, clusterWith, termsOf } from '../planner/consolidation/rig.ts';

const MINUTE = 60_000;
/** 18 families in three sizes. */
const catalogOf = (cloud) => fullCatalog(randomOf(0), cloud).filter(({ name }) => /^.5.\.(2|4|16)$/.test(name));
const isSpot = ({ capacityType }) => capacityType === 'spot';
const onSpot = { nodeSelector: { [LABEL.capacityType]: 'spot' } };
const { soldOut } = ANSWERS.eks;

function cloudWith({ cloud = 'eks', ...given }) {
  return new RefusingCloud({ cloud, types: catalogOf(cloud), pending: [pod('web', { cpu: '3' })], ...given });
}
const certain = ({ backoffs }) => backoffs.stored().map(({ scope }) => describeScope(scope));

test.each([
  ['addresses', { profile: 'p', zone: 'a' }],
  ['quota', { instanceType: 'g', capacityType: 'on-demand' }],
  ['configuration', { profile: 'p', instanceType: 'g', zone: 'a', capacityType: 'on-demand' }],
  ['registration', { profile: 'p', instanceType: 'g', zone: 'a', capacityType: 'on-demand' }],
  ['interruption', { instanceType: 'g', zone: 'a', capacityType: 'on-demand' }],
])('backoff.%s sets how long %j is avoided', (cause, scope) => {
  const config = parseConfig(`backoff: {${cause}: 42m}`, 'test');
  const hooks = { config: () => config, save: () => undefined, derived: () => [], now: () => 5 };
  const backoffs = new OfferingBackoffs({ backoffs: [], widenedBackoffs: [] }, hooks);
  backoffs.avoid({ profile: 'p', instanceType: 'g', zone: 'a', capacityType: 'on-demand' }, cause, 'refused');
  expect(backoffs.inForce()).toEqual([{ scope, cause, message: 'refused', untilMs: 5 + 42 * MINUTE }]);
});

describe('one refusal rules out all that its cause covers', () => {
  test.each([
    ['eks', 'soldOut', /^c5.\.4, ., spot$/],
    ['eks', 'spotQuota', /^quota group standard, 4 vCPUs or more, spot$/],
    ['eks', 'noSpot', /^spot$/],
    ['gke', 'spotQuota', /^4 vCPUs or more, spot$/],
    ['gke', 'familyQuota', /^quota group c5., 4 vCPUs or more, spot$/],
    ['aks', 'spotQuota', /^4 vCPUs or more, spot$/],
    ['aks', 'familyQuota', /^quota group c5., 4 vCPUs or more, spot$/],
    ['oke', 'soldOut', /^family c5., 4 vCPUs or more, ., spot$/],
    ['oke', 'familyQuota', /^family c5., 4 vCPUs or more, ., spot$/],
  ])('%s, %s', (name, answer, scope) => {
    const cloud = cloudWith({ cloud: name, refuses: () => ANSWERS[name][answer] });
    cloud.attempt();
    expect(certain(cloud)).toEqual([expect.stringMatching(scope)]);
  });

  test.each([
    ['m5.large', 'standard'],
    ['im4gn.large', 'standard'],
    ['inf2.xlarge', 'inf'],
    ['trn1.2xlarge', 'trn'],
    ['dl1.24xlarge', 'dl'],
    ['hpc6a.48xlarge', 'hpc'],
    ['gr6.4xlarge', 'g and vt'],
    ['p5.48xlarge', 'p5'],
  ])("%s counts against EC2's quota for %s", (name, group) => {
    const spec = { name, arch: 'amd64', vcpus: 4, memoryMiB: 16_384, interfaces: 3, addressesPerInterface: 10 };
    expect(quotaGroupOf(ec2InstanceType(spec, [], { region: 'r' }))).toBe(group);
  });
});

describe('a widened back-off', () => {
  test('is not made of one stock-out on EC2, so the next machine is spot too', () => {
    const cloud = cloudWith({ refuses: () => (cloud.asked.length === 0 ? soldOut : undefined) });
    expect([cloud.attemptsNeeded(5), cloud.sold.map(isSpot)]).toEqual([2, [true]]);
  });

  test('takes pods to on-demand after three refusals of spot, and outlives the leader', () => {
    const cloud = cloudWith({ refuses: (asked) => (isSpot(asked) ? soldOut : undefined) });
    expect(cloud.attemptsNeeded(5)).toBe(4);
    cloud.changeLeader();
    cloud.state.pending = [pod('later', { cpu: '3' })];
    expect([cloud.attemptsNeeded(5), cloud.sold.map(isSpot)]).toEqual([1, [false, false]]);
  });

  test('keeps no pod from the offerings that it alone can run on, and ends when one of them is sold', () => {
    const cloud = cloudWith({ refuses: (asked) => (isSpot(asked) && cloud.asked.length < 3 ? soldOut : undefined) });
    cloud.attemptsNeeded(5);
    cloud.state.pending = [pod('any', { cpu: '3' }), pod('spot-only', { cpu: '15' }, onSpot)];
    const { nodes, unschedulable } = cloud.attempt();
    expect([unschedulable, Object.fromEntries(nodes.map((node) => [node.pods, node.capacityType]))]).toEqual([
      [],
      { 'default/any': 'on-demand', 'default/spot-only': 'spot' },
    ]);
    expect(plan({ ...cloud.snapshot, pending: [pod('next', { cpu: '3' })] }).nodes.map(isSpot)).toEqual([true]);
  });

  test('does not part a pod from the zone of the one that must follow it', () => {
    const backoffs = [{ scope: { zone: 'a' }, cause: 'capacity', message: '', untilMs: 1, guess: 2 }];
    const follower = { nodeSelector: { [LABEL.zone]: 'a' }, ...relations({ near: [podTerm('db', LABEL.zone)] }) };
    const made = plan(snapshot({ pending: [...replicas(1, 'db'), ...replicas(1, 'web', follower)], backoffs }));
    expect(made.unschedulable).toEqual([]);
  });

  test('does not change the price that is reserved and reported', () => {
    const backoffs = [{ scope: {}, cause: 'capacity', message: '', untilMs: 1, guess: 3 }];
    expect(plan(snapshot({ pending: [pod('web', { cpu: '1' })], backoffs })).nodes).toMatchObject([
      { instanceType: 'S', priceMicros: S.offerings[0].priceMicros },
    ]);
  });

  test('buys no far dearer family after one refusal by a pool', () => {
    const types = [S, instanceType('G', 30, { cpu: '96', memory: '1Ti' })].map((type) => ({
      ...type,
      labels: { [LABEL.family]: type.name },
    }));
    const refuses = () => (cloud.asked.length === 0 ? ANSWERS.gke.soldOut : undefined);
    const cloud = cloudWith({ cloud: 'gke', types, pending: [pod('web', { cpu: '1' })], refuses });
    cloud.attemptsNeeded(3);
    expect(cloud.sold).toMatchObject([{ instanceType: 'S' }]);
  });

  test("also steers the nodes that are bought for a profile's number", () => {
    const profiles = [{ ...BOTH[0], minNodes: 1 }];
    const cloud = cloudWith({ profiles, pending: [], refuses: (asked) => (isSpot(asked) ? soldOut : undefined) });
    for (let attempt = 0; attempt < 4; attempt++) cloud.launch(fillFloor(cloud.snapshot, 'minNodes').nodes);
    expect(cloud.sold.map(isSpot)).toEqual([false]);
  });
});

describe('what is left of a quota is used', () => {
  const within = (cpus, answer) => {
    let left = cpus;
    return (asked) => (asked.cpus * asked.count > left ? answer : void (left -= asked.cpus * asked.count));
  };

  test('by a smaller machine', () => {
    const types = catalogOf('eks').filter(({ name }) => name.startsWith('m'));
    const refuses = within(2, ANSWERS.eks.spotQuota);
    const profiles = [{ ...BOTH[0], spot: { diversify: false } }];
    const cloud = cloudWith({ types, profiles, pending: pods(16, 'web', { cpu: '1' }, onSpot), refuses });
    cloud.refuses = (asked) => refuses({ ...asked, count: 1 });
    expect([cloud.attemptsNeeded(3), cloud.sold[0].cpus]).toEqual([2, 2]);
  });

  test('by a smaller request on AKS, which refuses a request whole', () => {
    const types = catalogOf('aks').filter(({ name }) => name.endsWith('.2'));
    const refuses = within(10, ANSWERS.aks.spotQuota);
    const cloud = cloudWith({ cloud: 'aks', types, pending: pods(40, 'web', { cpu: '2' }, onSpot), refuses });
    cloud.attemptsNeeded(15);
    expect([cloud.state.pending.length, reasons(cloud.attempt())]).toEqual([35, [expect.stringMatching(/^backoff/)]]);
  });
});

describe('pods for which everything is refused', () => {
  function hopeless() {
    const refuses = (asked) => (isSpot(asked) && asked.cpus < 16 ? soldOut : undefined);
    const small = { nodeSelector: { ...onSpot.nodeSelector, size: 'small' } };
    const types = catalogOf('eks').map((type) => ({
      ...type,
      labels: { ...type.labels, size: type.name.endsWith('.16') ? 'large' : 'small' },
    }));
    const cloud = cloudWith({ types, pending: [pod('web', { cpu: '1' }, small)], refuses });
    while (cloud.nowMs < 2 * MINUTE) cloud.attempt();
    return cloud;
  }

  test('are tried for without a pause for 30 s, and then a few times a minute', () => {
    const during = (from, to) => asked.filter(({ atMs }) => atMs > from && atMs <= to).length;
    const { asked } = hopeless();
    expect([during(0, 30_000), during(MINUTE, 2 * MINUTE)]).toEqual([15, 3]);
  });

  test('hold up no other pod, even of the same profile and capacity type', () => {
    const cloud = hopeless();
    cloud.state.pending.push(pod('other', { cpu: '15' }, onSpot));
    cloud.attempt();
    expect(cloud.sold).toMatchObject([{ cpus: 16, capacityType: 'spot' }]);
  });
});

describe('consolidation', () => {
  /** Searches every minute for six hours, and orders what each move would buy, until that is sold. */
  function movesAgainst(cloud) {
    const terms = termsOf(clusterWith([[M, app(1, 'web', '3')]]));
    const moves = [];
    for (; cloud.nowMs < 360 * MINUTE && cloud.sold.length === 0; cloud.nowMs += MINUTE) {
      const { catalogs, backoffs, pools } = cloud.snapshot;
      const [move] = consolidate({ ...terms, snapshot: { ...terms.snapshot, catalogs, backoffs, pools } }).proposals;
      if (move) moves.push(cloud.nowMs);
      if (move) cloud.launch(move.buy);
    }
    return moves;
  }
  const spotOnly = [{ name: 'default', requirements: [allowing('spot')] }];

  test.each(['eks', 'gke'])('on %s tries sold-out spot ever more seldom, down to every half hour', (name) => {
    const moves = movesAgainst(cloudWith({ cloud: name, profiles: spotOnly, refuses: () => ANSWERS[name].soldOut }));
    expect(moves.length).toBeLessThan(20);
    expect(Math.round((moves.at(-1) - moves.at(-2)) / MINUTE)).toBe(30);
  });

  test('finds the spot that is in stock, though the cheapest never is', () => {
    const refuses = ({ family }) => (family.startsWith('c') ? ANSWERS.gke.soldOut : undefined);
    const cloud = cloudWith({ cloud: 'gke', profiles: spotOnly, refuses });
    movesAgainst(cloud);
    expect(cloud.sold).toHaveLength(1);
  });
});

describe('a pod whose offerings are all backed off', () => {
  const backoffs = [{ scope: {}, cause: 'capacity', message: 'none left', untilMs: 1 }];
  const adviceFor = (profiles, spec = {}) => {
    const supplies = profiles.map((profile) => profileCatalog(catalogOf('eks'), profile));
    const [reason] = reasons(
      plan(snapshot({ pending: [pod('web', { cpu: '1' }, spec)], catalogs: supplies, backoffs })),
    );
    return reason.split('none left')[1];
  };
  const only = (capacityType) => ({ name: capacityType, requirements: [allowing(capacityType)] });

  test('is told what its profile does not allow', () => {
    expect(adviceFor([only('spot')])).toBe('. It may help to allow capacity type on-demand in profile spot');
  });

  test('is told to allow nothing that is allowed, or that it would not run on', () => {
    expect([adviceFor(BOTH), adviceFor([only('spot'), only('on-demand')]), adviceFor([only('spot')], onSpot)]).toEqual([
      '',
      '',
      '',
    ]);
  });
});
