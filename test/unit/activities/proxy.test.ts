import { expect, test } from '@jest/globals';
import { proxyVariables } from '../../../activities/proxy.ts';

const exceptionsOf = (env) => proxyVariables({ HTTPS_PROXY: 'proxy:3128', ...env }).NO_PROXY.split(',');

test('without a proxy nothing changes, and `*` turns every proxy off', () => {
  expect(proxyVariables({ NO_PROXY: 'example.com' })).toEqual({});
  expect(new Set(Object.values(proxyVariables({ https_proxy: 'proxy:3128', no_proxy: '*' })))).toEqual(new Set(['']));
});

test('both spellings get one value, which may come without a scheme', () => {
  expect(proxyVariables({ HTTPS_PROXY: 'proxy:3128', https_proxy: 'http://other' })).toMatchObject({
    HTTPS_PROXY: 'http://proxy:3128/',
    https_proxy: 'http://proxy:3128/',
  });
});

test('a name covers its subdomains, and the sources of credentials are always left out', () => {
  expect(exceptionsOf({ no_proxy: 'amazonaws.com, *.svc,10.0.0.1', KUBERNETES_SERVICE_HOST: 'fd00::1' })).toEqual([
    ...['amazonaws.com', '.amazonaws.com', 'svc', '.svc', '10.0.0.1'],
    ...['169.254.169.254', 'metadata.google.internal', 'metadata.google.internal.', '[fd00::1]'],
  ]);
});

test.each(['socks5://user:secret@proxy', 'http://user:secret@'])('%s is refused without being quoted', (url) => {
  expect(() => proxyVariables({ HTTPS_PROXY: url })).toThrow(/^HTTPS_PROXY must be an http or https URL(?!.*secret)/);
});
