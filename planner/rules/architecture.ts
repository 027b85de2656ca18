/**
 * Neap's own rule. Most images are built for amd64 alone, so arm64 is not bought for a pod merely for its price, and a
 * pod that runs on amd64 is not evicted in the hope that it runs on arm64 too.
 */
import { LABEL } from '../../model/kubernetes/keys.ts';
import type { Expression } from '../../model/kubernetes/selector.ts';
import { termMatches } from './node-affinity.ts';
import type { NodeRule } from './rule.ts';

const ARCH_KEYS: readonly string[] = [LABEL.arch, LABEL.betaArch];
/** To name an arm64 type or family is to ask for arm64. */
const TELLING = [...ARCH_KEYS, LABEL.instanceType, LABEL.betaInstanceType, LABEL.typeName, LABEL.family];

const chooses = ({ key, operator, values }: Expression) =>
  operator === 'In'
    ? TELLING.includes(key)
    : operator === 'NotIn' && ARCH_KEYS.includes(key) && values.includes('amd64');

export const architecture: NodeRule = {
  reject({ nodeSelector, nodeAffinity, runsOnAmd64 }, node) {
    if (!(node.archIsChoice || runsOnAmd64) || node.labels[LABEL.arch] !== 'arm64') return undefined;
    if (TELLING.some((key) => nodeSelector?.[key] !== undefined)) return undefined;
    if (nodeAffinity?.some((term) => term.labels.some(chooses) && termMatches(term, node))) return undefined;
    const known = runsOnAmd64 ? 'it runs on amd64, ' : '';
    return {
      reason: `${known}only arm64 types match, and its selector or affinity does not name ${LABEL.arch}`,
      misses: 1,
    };
  },
  labelsRead: () => [LABEL.arch],
};
