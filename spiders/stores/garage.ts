import { extendSpider } from 'dragline';
import { locator, Store } from './locator.ts';
export default extendSpider(locator, {
  name: 'garage',
  params: { brand: 'Quick Fit', account: 'fit' },
  cbKwargs: { hours: Store.schema },
  hooks: { found: (store, response) => [response.follow(`stores/${store.ref}`, 'hours', { cbKwargs: store })] },
  callbacks: { hours: (response, store) => [Store({ ...store, hours: response.css('.hours::text').get() })] },
});
