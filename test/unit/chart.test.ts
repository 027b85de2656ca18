import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parseCloudConfig } from '../../model/clouds/externalgrpc/cloud-config.ts';
import { CLOUDS } from '../../model/clouds/names.ts';
import { parseConfig } from '../../model/config/document.ts';
import { CHART, IMAGE, LEAST, rendered } from '../support/helm.ts';

const example = (cloud, values = {}, ...flags) => rendered(values, '-f', `${CHART}/examples/${cloud}.yaml`, ...flags);
const podOf = (find, role) => find('Deployment', `neap-${role}`).spec.template;
const envOf = (find, role) =>
  Object.fromEntries(
    podOf(find, role).spec.containers[0].env.map(({ name, ...is }) => [name, is.value ?? is.valueFrom]),
  );

test.each(CLOUDS)('the example for %s gives a configuration that Neap takes, and an identity', async (cloud) => {
  const find = await example(cloud);
  expect(parseConfig(find('ConfigMap', 'neap-config').data['neap.yaml'], cloud)).toMatchObject({
    cloud,
    namespace: 'neap',
  });
  // Only on AKS does the set-up of `neap permissions` make an identity that the service accounts have to name.
  expect(Object.keys(find('ServiceAccount', 'neap-worker').metadata.annotations)).toEqual(
    cloud === 'aks' ? ['azure.workload.identity/client-id'] : [],
  );
  expect('azure.workload.identity/use' in podOf(find, 'worker').metadata.labels).toBe(cloud === 'aks');
  expect('NODE_EXTRA_CA_CERTS' in envOf(find, 'worker')).toBe(cloud === 'oke');
  expect(JSON.stringify(find('Role', 'neap-worker').rules).includes('secrets')).toBe(cloud === 'rke2');
});

test.each([
  ['eks', 'eks.amazonaws.com/role-arn'],
  ['gke', 'iam.gke.io/gcp-service-account'],
])('on %s an identity becomes the annotation %s', async (cloud, key) => {
  const find = await example(cloud, { identity: 'neap' });
  expect(find('ServiceAccount', 'neap-worker').metadata.annotations).toEqual({ [key]: 'neap' });
});

test.each([
  [{ address: 'provider:9000' }, '/etc/neap/config/cloud-config', 9000],
  [{ address: '', port: 9001 }, '/etc/neap/cloud/cloud-config', 9001],
])('with externalgrpc %j, Neap reads %s and may reach port %i', async (externalgrpc, cloudConfig, port) => {
  const find = await example('externalgrpc', {}, '--set-json', `externalgrpc=${JSON.stringify(externalgrpc)}`);
  const { data } = find('ConfigMap', 'neap-config');
  expect(parseConfig(data['neap.yaml'], 'it').externalgrpc).toEqual({ cloudConfig });
  expect(data['cloud-config'] && parseCloudConfig(data['cloud-config'], 'it', {}).tls.ca).toBe(
    externalgrpc.address ? '/etc/neap/cloud/ca.crt' : undefined,
  );
  expect(find('NetworkPolicy', 'neap-worker').spec.egress).toContainEqual({ ports: [{ port }] });
});

test('cloudSecret is mounted where the cloud is called, and not in the webhook', async () => {
  const find = await rendered({ ...LEAST, cloudSecret: 'management', webhook: { enabled: true } });
  const mounted = (role) => {
    const { containers, volumes } = podOf(find, role).spec;
    const mount = containers[0].volumeMounts.find(({ mountPath }) => mountPath === '/etc/neap/cloud');
    return volumes.find(({ name }) => name === mount?.name)?.secret.secretName;
  };
  expect(['dispatcher', 'worker', 'webhook'].map(mounted)).toEqual(['management', 'management', undefined]);
});

test.each([
  [{ image: { repository: '' } }, 'set image.repository'],
  [{ image: { repository: 'team/neap' } }, 'must begin with its registry'],
  [{ config: { limits: {} } }, 'set config.cluster'],
  [{ config: { cluster: 'test', namespace: 'other' } }, 'config.namespace must be left out'],
  [{ config: { cluster: 'test', limit: {} } }, "additional properties 'limit' not allowed"],
  [{ config: { cluster: 'test', cloud: 'oke' }, identity: 'someone' }, 'identity must be left out on OKE'],
  [{ config: { cluster: 'test', cloud: 'externalgrpc' } }, 'set externalgrpc.address'],
  [{ externalgrpc: { address: 'provider:8086' } }, 'needs config.cloud: externalgrpc'],
  [{ workers: {} }, "additional properties 'workers' not allowed"],
  [{ temporal: { address: 'full:7233', server: { enabled: true } } }, 'they are for another server'],
  [{ temporal: { address: 'temporal' } }, '/temporal/address'],
  [{ webhook: { enabled: true, certificate: { source: 'secret', secretName: 'own' } } }, 'caBundle'],
])('%j is refused', async (values, message) => {
  await expect(rendered({ ...LEAST, ...values })).rejects.toThrow(message);
});

test('values that have no temporal.server, as after helm upgrade --reuse-values, run no server', async () => {
  const find = await rendered({ ...LEAST, temporal: { server: null } });
  expect(find('StatefulSet', 'neap-temporal')).toBeUndefined();
  expect(envOf(find, 'worker').TEMPORAL_ADDRESS).toBe('temporal-frontend.temporal.svc:7233');
});

test('boot data stays text, and a key with nothing after it is absent', async () => {
  const userData = '#!/bin/sh\necho "{{ .Release.Name }}" $(id)\n---\nkind: Secret\n';
  const find = await rendered({ ...LEAST, config: { cluster: 'test', limits: null, aws: { userData, tags: null } } });
  expect(parseConfig(find('ConfigMap', 'neap-config').data['neap.yaml'], 'it').aws.userData).toEqual([userData]);
});

test("Temporal's key and certificates reach the roles that call it, and extraEnv has the last word", async () => {
  const temporal = {
    address: 'cloud.example.com:7000',
    apiKeySecret: 'key',
    tls: { caSecret: 'ca', clientSecret: 'own' },
  };
  const worker = { extraEnv: [{ name: 'TEMPORAL_NAMESPACE', value: 'mine' }] };
  const find = await rendered({ ...LEAST, temporal, worker, webhook: { enabled: true } });
  expect(envOf(find, 'worker')).toMatchObject({
    TEMPORAL_NAMESPACE: 'mine',
    TEMPORAL_API_KEY: { secretKeyRef: { name: 'key', key: 'api-key' } },
    TEMPORAL_TLS_CLIENT_KEY_PATH: '/etc/neap/temporal-client/tls.key',
  });
  const { containers, volumes } = podOf(find, 'worker').spec;
  expect(containers[0].env.filter(({ name }) => name === 'TEMPORAL_NAMESPACE')).toHaveLength(1);
  expect(volumes).toContainEqual({ name: 'temporal-client', secret: { secretName: 'own' } });
  expect(Object.keys(envOf(find, 'webhook'))).toEqual(['NEAP_CONFIG', 'NEAP_NAMESPACE']);
  expect(find('NetworkPolicy', 'neap-worker').spec.egress).toContainEqual({ ports: [{ port: 7000 }] });
  expect(find('NetworkPolicy', 'neap-webhook').spec.egress).toBeUndefined();
});

test("the dispatcher alone may reach the expander's port", async () => {
  const config = { cluster: 'test', cloud: 'clusterapi', expander: { address: 'expander.kube-system:7001' } };
  const find = await rendered({ ...LEAST, config });
  const reaches = (role) => JSON.stringify(find('NetworkPolicy', `neap-${role}`).spec.egress).includes('"port":7001');
  expect(['dispatcher', 'worker'].map(reaches)).toEqual([true, false]);
});

test("the webhook's certificate can come from cert-manager, or from the user in either spelling", async () => {
  const withCertificate = (certificate) => rendered({ ...LEAST, webhook: { enabled: true, certificate } });
  const managed = await withCertificate({ source: 'cert-manager' });
  expect(managed('Certificate', 'neap-webhook').spec).toMatchObject({
    dnsNames: ['neap-webhook.neap.svc'],
    secretName: podOf(managed, 'webhook').spec.volumes.at(-1).secret.secretName,
    issuerRef: { name: managed('Issuer', 'neap-webhook').metadata.name },
  });
  expect(Object.values(managed('MutatingWebhookConfiguration', 'neap').metadata.annotations)).toEqual([
    'neap/neap-webhook',
  ]);

  const pem = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';
  for (const caBundle of [pem, `${btoa(pem)}\n`]) {
    const own = await withCertificate({ source: 'secret', secretName: 'own', caBundle });
    expect(own('MutatingWebhookConfiguration', 'neap').webhooks[0].clientConfig.caBundle).toBe(btoa(pem));
    expect(own('Secret', 'neap-webhook')).toBeUndefined();
  }
});

test('the monitor selects the metrics Service, and the rules and the dashboard select its series', async () => {
  const monitoring = { serviceMonitor: true, alerts: true, dashboard: true, labels: { release: 'prometheus' } };
  const find = await rendered({ ...LEAST, monitoring });
  const monitor = find('ServiceMonitor', 'neap-metrics');
  expect(find('Service', 'neap-metrics').metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(monitor.metadata.labels.release).toBe('prometheus');
  const { panels } = JSON.parse(find('ConfigMap', 'neap-dashboard').data['neap.json']);
  const queries = [
    ...find('PrometheusRule', 'neap-metrics').spec.groups[0].rules,
    ...panels.flatMap((it) => it.targets),
  ];
  for (const { expr } of queries) expect(expr).toContain('{namespace="neap",service="neap-metrics"');
});

describe('with values of its own', () => {
  const ROLES = ['dispatcher', 'worker', 'webhook'];
  const variable = (name, value) => [{ name, value }];
  const ownOf = (role, cpu) => ({
    extraEnv: variable('OWN', role),
    resources: { requests: { cpu, memory: `${cpu}Gi` }, limits: { memory: `${cpu}0Gi` } },
  });
  const accountOf = (role) => ({ identity: `arn:${role}`, serviceAccountAnnotations: { owner: role } });
  const values = {
    ...LEAST,
    image: { ...IMAGE, tag: 'own', pullPolicy: 'Always', pullSecrets: ['registry'] },
    logLevel: 'debug',
    identity: 'arn:shared',
    temporal: { namespace: 'prod', retention: '30d', tls: { enabled: true, serverName: 'front', caSecret: 'ca' } },
    dispatcher: { ...ownOf('dispatcher', 1), ...accountOf('dispatcher') },
    worker: { ...ownOf('worker', 2), ...accountOf('worker') },
    webhook: {
      ...ownOf('webhook', 3),
      enabled: true,
      certificate: { source: 'cert-manager', issuerRef: { kind: 'ClusterIssuer', name: 'company' } },
    },
    nodeSelector: { pool: 'system' },
    podLabels: { team: 'platform' },
    podAnnotations: { note: 'kept' },
    extraEnv: variable('SHARED', 'all'),
    extraVolumes: [{ name: 'trust', configMap: { name: 'trust' } }],
    extraVolumeMounts: [{ name: 'trust', mountPath: '/etc/trust' }],
    priorityClassName: 'urgent',
    networkPolicy: {
      metricsFrom: [{ podSelector: { matchLabels: { app: 'prometheus' } } }],
      extraEgress: [{ ports: [{ port: 3128 }] }],
    },
  };
  const containerOf = (find, role) => podOf(find, role).spec.containers[0];
  let find, withheld, observing;
  beforeAll(async () => {
    [find, withheld, observing] = await Promise.all([
      rendered(values),
      rendered({ ...values, temporal: { createNamespace: false }, networkPolicy: { metricsFrom: [] } }),
      rendered({ ...values, observe: true, networkPolicy: { enabled: false } }),
    ]);
  });

  test.each([...ROLES, 'observer'])(
    'the %s gets what holds for all pods, and its own resources and variables',
    (role) => {
      const [from, owner] = role === 'observer' ? [observing, 'dispatcher'] : [find, role];
      expect(podOf(from, role)).toMatchObject({
        metadata: { labels: values.podLabels, annotations: values.podAnnotations },
        spec: {
          imagePullSecrets: [{ name: 'registry' }],
          nodeSelector: { pool: 'system', 'kubernetes.io/os': 'linux' },
          priorityClassName: 'urgent',
          volumes: expect.arrayContaining(values.extraVolumes),
        },
      });
      expect(containerOf(from, role)).toMatchObject({
        image: `${IMAGE.repository}:own`,
        imagePullPolicy: 'Always',
        args: expect.arrayContaining(['--log-level=debug']),
        resources: values[owner].resources,
        volumeMounts: expect.arrayContaining(values.extraVolumeMounts),
      });
      expect(envOf(from, role)).toMatchObject({ SHARED: 'all', OWN: owner });
    },
  );

  test.each(['dispatcher', 'worker'])("the %s's account has its own identity and annotations", (role) => {
    expect(find('ServiceAccount', `neap-${role}`).metadata.annotations).toEqual({
      'eks.amazonaws.com/role-arn': `arn:${role}`,
      owner: role,
    });
  });

  test.each(['dispatcher', 'worker'])("the %s gets Temporal's namespace and TLS settings", (role) => {
    expect(envOf(find, role)).toMatchObject({
      TEMPORAL_NAMESPACE: 'prod',
      TEMPORAL_TLS: 'true',
      TEMPORAL_TLS_SERVER_NAME: 'front',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: '/etc/neap/temporal-ca/ca.crt',
    });
    expect(podOf(find, role).spec.volumes).toContainEqual({ name: 'temporal-ca', secret: { secretName: 'ca' } });
    expect(containerOf(find, role).volumeMounts).toContainEqual({
      name: 'temporal-ca',
      mountPath: '/etc/neap/temporal-ca',
      readOnly: true,
    });
    expect(Object.keys(envOf(withheld, role)).join()).not.toContain('TEMPORAL_TLS');
  });

  test.each(['dispatcher', 'worker'])(
    "the %s makes Temporal's namespace with its retention, unless told not to",
    (role) => {
      expect(containerOf(find, role).args).toContain('--create-temporal-namespace=30d');
      expect(containerOf(withheld, role).args.join()).not.toContain('--create-temporal-namespace');
    },
  );

  test("the user's issuer and priority class take the place of the chart's", () => {
    expect(find('Certificate', 'neap-webhook').spec.issuerRef).toEqual(values.webhook.certificate.issuerRef);
    expect([find('Issuer', 'neap-webhook'), find('PriorityClass', 'neap')]).toEqual([undefined, undefined]);
  });

  test.each(ROLES)("the %s's metrics are open to metricsFrom alone, and to no one if that is empty", (role) => {
    const ingress = (from) => from('NetworkPolicy', `neap-${role}`).spec.ingress ?? [];
    const admission = role === 'webhook' ? [{ ports: [{ port: 9443 }] }] : [];
    expect(ingress(find)).toEqual([{ ports: [{ port: 9090 }], from: values.networkPolicy.metricsFrom }, ...admission]);
    expect(ingress(withheld)).toEqual(admission);
    expect(withheld('NetworkPolicy', `neap-${role}`).spec.policyTypes).toContain('Ingress');
  });

  test('extraEgress adds to what the dispatcher and the worker may reach, and the webhook still reaches nothing', () => {
    const egress = (from, role) => from('NetworkPolicy', `neap-${role}`).spec.egress;
    for (const role of ['dispatcher', 'worker'])
      expect(egress(find, role)).toEqual([...egress(withheld, role), ...values.networkPolicy.extraEgress]);
    expect(egress(find, 'webhook')).toBeUndefined();
  });

  test('there is no network policy if it is switched off', () => {
    expect(observing('NetworkPolicy', 'neap-observer')).toBeUndefined();
  });
});

test('the chart has the version of the package', () => {
  const { version } = JSON.parse(readFileSync(`${CHART}/../../package.json`, 'utf8'));
  expect(readFileSync(`${CHART}/Chart.yaml`, 'utf8')).toContain(`\nversion: ${version}\nappVersion: ${version}\n`);
});

test('the compose file is valid, and publishes ports on loopback alone', () => {
  const env = { PATH: process.env.PATH, NEAP_KUBECONFIG: '/dev/null' };
  const cwd = fileURLToPath(new URL('../..', import.meta.url));
  const { services } = JSON.parse(execFileSync('docker-compose', ['config', '--format', 'json'], { env, cwd }));
  const ports = Object.values(services).flatMap(({ ports = [] }) => ports);
  expect(ports.map(({ host_ip, published }) => `${host_ip}:${published}`).sort()).toEqual(
    [7233, 8233, 9090].map((port) => `127.0.0.1:${port}`),
  );
});

test("the chart's own Temporal listens only inside its pod, and every pod restarts with a new certificate", async () => {
  const find = await rendered({ ...LEAST, temporal: { server: { enabled: true } }, webhook: { enabled: true } });
  const { metadata, spec } = find('StatefulSet', 'neap-temporal').spec.template;
  expect(spec.containers[0].args).toContain('--ip=127.0.0.1');
  expect(envOf(find, 'worker')).toMatchObject({
    TEMPORAL_ADDRESS: 'neap-temporal.neap.svc:7233',
    TEMPORAL_TLS_CLIENT_KEY_PATH: '/etc/neap/temporal-client/tls.key',
  });
  const sum = metadata.annotations['checksum/temporal'];
  expect(sum).toMatch(/^[0-9a-f]{64}$/);
  const sums = ['dispatcher', 'worker', 'webhook'].map((role) => podOf(find, role).metadata.annotations);
  expect(sums.map((each) => each['checksum/temporal'])).toEqual([sum, sum, undefined]);
  const [{ from }] = find('NetworkPolicy', 'neap-temporal').spec.ingress;
  const admitted = from.map(({ podSelector }) => podSelector.matchLabels['app.kubernetes.io/component']);
  expect(admitted).toEqual(['dispatcher', 'worker']);
});

test("on EKS the credentials' port is open to every address, since Cilium matches the node by none", async () => {
  expect((await rendered(LEAST))('NetworkPolicy', 'neap-worker').spec.egress).toContainEqual({ ports: [{ port: 80 }] });
});
