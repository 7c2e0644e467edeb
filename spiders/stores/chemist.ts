import { extendSpider } from 'dragline';
import { locator } from './locator.ts';

export default extendSpider(locator, {
  name: 'chemist',
  params: { brand: 'Green Cross', account: 'cross', country: 'GB' },
  settings: { concurrentRequestsPerDomain: 2 },
});
