/** The one call that Neap makes to OCI's Limits service, without loading that service's SDK. */
import * as common from 'oci-common';
import * as z from 'zod';

const ENDPOINT = 'https://limits.{region}.oci.{secondLevelDomain}';

const availabilitySchema = z.object({ used: z.number().nullish(), available: z.number().nullish() });
const errorSchema = z.object({ code: z.string(), message: z.string() });

interface LimitInDomain {
  limitName: string;
  compartmentId: string;
  availabilityDomain: string;
}

export function limitsClient(httpClient: common.HttpClient, region: string, endpoint: string | undefined) {
  return {
    /** It gives no figures for a limit that the service does not track. */
    async getResourceAvailability({
      limitName,
      ...query
    }: LimitInDomain): Promise<z.output<typeof availabilitySchema>> {
      const origin =
        endpoint ??
        common.EndpointBuilder.createEndpointFromRegionId(ENDPOINT, common.Region.getRegionIdFromShortCode(region));
      const url = new URL(
        `/20190729/services/compute/limits/${encodeURIComponent(limitName)}/resourceAvailability`,
        origin,
      );
      url.search = new URLSearchParams(query).toString();
      const response = await httpClient.send({ method: 'GET', uri: url.href, headers: new Headers() });
      const body: unknown = await response.json().catch(() => undefined);
      if (response.ok) return availabilitySchema.parse(body);
      if (response.status === 404) return {};
      const { code = `HTTP ${response.status}`, message = 'no reason given' } = errorSchema.safeParse(body).data ?? {};
      throw Object.assign(new Error(message), { statusCode: response.status, serviceCode: code });
    },
  };
}
