import type { Client } from '@temporalio/client';
import { connectTemporal } from '../workers/temporal-client.ts';

export interface TemporalOptions {
  temporalAddress: string;
  temporalNamespace: string;
}

export async function withTemporal<T>(options: TemporalOptions, use: (temporal: Client) => Promise<T>): Promise<T> {
  const temporal = await connectTemporal({ address: options.temporalAddress, namespace: options.temporalNamespace });
  try {
    return await use(temporal);
  } finally {
    await temporal.connection.close();
  }
}
