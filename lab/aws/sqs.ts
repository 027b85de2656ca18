/** One standard SQS queue, with long polling and redelivery. */
import { hash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { ACCOUNT } from './account.ts';
import { type Action, action, ApiError } from './wire.ts';

const LOOK_EVERY_MS = 20;

export interface QueuedMessage {
  id: string;
  body: string;
  deliveries: number;
  visibleAtMs: number;
}

const receiveRequest = z.strictObject({
  QueueUrl: z.string(),
  MaxNumberOfMessages: z.int().min(1).max(10).default(1),
  WaitTimeSeconds: z.int().min(0).max(20).default(0),
  VisibilityTimeout: z.int().min(0).max(43_200).default(30),
});

const receiptOf = ({ id, deliveries }: QueuedMessage) => `${id}/${deliveries}`;

export class Queue {
  readonly name = 'lab-interruptions';
  /** Nothing listens there: a client must keep to its endpoint. */
  readonly url = `http://127.0.0.1:1/${ACCOUNT}/${this.name}`;
  #messages: QueuedMessage[] = [];

  readonly actions: Record<string, Action> = {
    GetQueueUrl: action(z.strictObject({ QueueName: z.string() }), ({ QueueName }) => {
      requireQueue(QueueName === this.name);
      return { QueueUrl: this.url };
    }),

    ReceiveMessage: action(receiveRequest, (request, hungUp) => this.#receive(request, hungUp)),

    DeleteMessage: action(z.strictObject({ QueueUrl: z.string(), ReceiptHandle: z.string() }), (request) => {
      requireQueue(request.QueueUrl === this.url);
      // The receipt of an earlier delivery is accepted, and deletes nothing.
      this.#messages = this.#messages.filter((message) => receiptOf(message) !== request.ReceiptHandle);
      return {};
    }),
  };

  /** Returns the message's id. */
  send(body: string | object): string {
    const id = randomUUID();
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    this.#messages.push({ id, body: text, deliveries: 0, visibleAtMs: 0 });
    return id;
  }

  /** Those that have not been deleted, in flight or not. */
  messages(): QueuedMessage[] {
    return [...this.#messages];
  }

  purge(): void {
    this.#messages = [];
  }

  async #receive(request: z.output<typeof receiveRequest>, signal: AbortSignal): Promise<object> {
    requireQueue(request.QueueUrl === this.url);
    const visible = () => this.#messages.filter(({ visibleAtMs }) => visibleAtMs <= Date.now());
    for (const untilMs = Date.now() + request.WaitTimeSeconds * 1000; visible().length === 0;) {
      if (Date.now() >= untilMs) return {};
      await sleep(LOOK_EVERY_MS, undefined, { signal });
    }
    const Messages = visible()
      .slice(0, request.MaxNumberOfMessages)
      .map((message) => {
        message.deliveries++;
        message.visibleAtMs = Date.now() + request.VisibilityTimeout * 1000;
        const { id: MessageId, body: Body } = message;
        return { MessageId, ReceiptHandle: receiptOf(message), Body, MD5OfBody: hash('md5', Body) };
      });
    return { Messages };
  }
}

function requireQueue(exists: boolean): void {
  if (!exists) throw new ApiError('QueueDoesNotExist', 'The specified queue does not exist.');
}
