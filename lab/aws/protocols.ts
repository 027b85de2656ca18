/** Tells AWS's protocols apart on one port: EC2's and STS's form and XML, JSON 1.0 and 1.1, and EKS's REST. */
import { randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { THROTTLED } from '../faults.ts';
import { type ApiError, toXml, unflatten } from './wire.ts';

export interface Reply {
  status: number;
  headers: Record<string, string>;
  body: string;
}

export interface Call {
  action: string;
  input: unknown;
  dryRun?: boolean;
  success(result: object): Reply;
  failure(error: ApiError): Reply;
}

function ec2Call(body: string): Call {
  const { Action: action = '', ...form } = Object.fromEntries(new URLSearchParams(body));
  const fields = Object.entries(form).filter(([key]) => key !== 'Version' && key !== 'DryRun');
  const isSts = form.Version === '2011-06-15';
  const headers = { 'content-type': 'text/xml;charset=UTF-8' };
  return {
    action,
    dryRun: form.DryRun === 'true',
    input: unflatten(fields.map(([key, value]) => [key.split('.'), value])),
    success: (result) => ({
      status: 200,
      headers,
      body: toXml(
        `${action}Response`,
        isSts ? { [`${action}Result`]: result } : { requestId: randomUUID(), ...result },
      ),
    }),
    failure: ({ status, code: Code, message: Message }) => ({
      status,
      headers,
      body: isSts
        ? toXml('ErrorResponse', { Error: { Code, Message } })
        : toXml('Response', { Errors: { Error: { Code, Message } }, RequestID: randomUUID() }),
    }),
  };
}

function jsonCall(action: string, input: unknown, contentType: string): Call {
  const headers = { 'content-type': contentType };
  return {
    action,
    input,
    success: (result) => ({ status: 200, headers, body: JSON.stringify(result) }),
    failure(error) {
      const { code, status } = error.code === THROTTLED ? { code: 'ThrottlingException', status: 400 } : error;
      const body = JSON.stringify({ __type: code, message: error.message });
      return { status, headers: { ...headers, 'x-amzn-errortype': code }, body };
    },
  };
}

/** By what follows the cluster's name in the path: the action on all, and the action on one. */
const EKS_ACTIONS: Record<string, string[]> = {
  '': ['DescribeCluster'],
  'node-groups': ['ListNodegroups', 'DescribeNodegroup'],
  'fargate-profiles': ['ListFargateProfiles', 'DescribeFargateProfile'],
};

export function decodeCall({ url = '', headers }: IncomingMessage, body: string): Call {
  const [, name, kind = '', member] = /^\/clusters\/([^/?]+)(?:\/([-a-z]+)(?:\/([^/?]+))?)?$/.exec(url) ?? [];
  if (name) {
    const action = EKS_ACTIONS[kind]?.[member ? 1 : 0] ?? url;
    return jsonCall(action, { name: decodeURIComponent(name), ...(member && { member }) }, 'application/json');
  }
  const target = headers['x-amz-target'];
  if (typeof target !== 'string') return ec2Call(body);
  const version = target.startsWith('AmazonSQS.') ? '1.0' : '1.1';
  return jsonCall(target.replace(/.*\./, ''), JSON.parse(body), `application/x-amz-json-${version}`);
}
