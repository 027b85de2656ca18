/** `neap prices`: a region's on-demand prices, as the file that `aws.pricesFile` names. It needs no cluster. */
import { pricesDocument } from '../activities/aws/catalog/prices-file.ts';
import { readOnDemandPrices } from '../activities/aws/catalog/prices.ts';
import { createAwsClients } from '../activities/aws/clients.ts';
import { followProxySettings } from '../activities/proxy.ts';
import { messageOf, UserError } from '../model/text/errors.ts';
import { printJson } from './output.ts';

export interface PricesOptions {
  region: string;
}

export async function pricesCommand({ region }: PricesOptions): Promise<void> {
  followProxySettings();
  const prices = await readOnDemandPrices(createAwsClients({ region }).pricing, region).catch((error: unknown) => {
    throw new UserError(`cannot read the prices: ${messageOf(error)}`);
  });
  printJson(pricesDocument(region, prices));
}
