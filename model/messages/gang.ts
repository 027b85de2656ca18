/** What the `gang` workflow is told and what it answers. Fields may be added, never changed. */
import { defineSignal } from '@temporalio/workflow';
import type { Millis } from '../text/duration.ts';

export interface RequestRef {
  kind: 'ProvisioningRequest';
  namespace: string;
  name: string;
  uid: string;
}

/** The object that the gang's pods belong to. */
export type GangSubject =
  | RequestRef
  /** The pods of an expired request, once all have lost their nodes. The request's conditions are no longer changed. */
  | (Omit<RequestRef, 'kind'> & { kind: 'expired ProvisioningRequest' })
  | { kind: 'YuniKorn application'; namespace: string; name: string };

export const describeSubject = ({ kind, namespace, name }: GangSubject): string => `${kind} ${namespace}/${name}`;

/** A request that is made again under the same name is another subject. */
export const subjectKey = (subject: GangSubject): string =>
  'uid' in subject ? subject.uid : `${subject.namespace}/${subject.name}`;

/** One attempt to have nodes for all the pods of a subject. */
export interface Gang {
  id: string;
  subject: GangSubject;
  pods: number;
  /** How many machines its first plan bought. None, for a request that fits the nodes that exist. */
  machines: number;
  deadlineMs: number;
  /** How long the subject waits if this attempt fails. Without it, the request fails too. */
  retryAfter?: Millis;
}

export interface GangResult {
  outcome: 'whole' | 'given-up';
  detail: string;
  /** No other attempt is made for the subject before this. */
  restUntilMs: number;
}

/** Whether the gang's pods have nodes, by the dispatcher's latest plan. `whole`: every pod has a usable one. */
export type GangReadiness =
  /** `details` are the labels that all those nodes share, for a request's `provisioningClassDetails`. */
  | { kind: 'whole'; nodeNames: string[]; details?: Record<string, string> }
  /** `coming` and `short` as in "waiting for …", and `withdrawn` as in "gave up: …". */
  | { kind: 'coming' | 'short' | 'withdrawn'; detail: string };

/** A launch sends one before it buys, and one with `machineIds` afterwards. */
export interface GangLaunchProgress {
  launchId: string;
  machineIds?: string[];
  /** Its pool may yet add others. */
  more?: boolean;
}

/** To the workflow of one of its machines. */
export type GangInstruction =
  { step: 'hold'; untilMs: number } | { step: 'return'; gangId: string; why: string; notAfterMs: number };

export const gangReadinessSignal = defineSignal<[GangReadiness]>('verdict');
export const launchProgressSignal = defineSignal<[GangLaunchProgress]>('delivery');
export const gangSignal = defineSignal<[GangInstruction]>('gang');
