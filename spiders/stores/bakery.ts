import { extendSpider } from 'dragline';
import { locator } from './locator.ts';

export default extendSpider(locator, { name: 'bakery', params: { brand: 'Daily Bread', account: 'bread' } });
