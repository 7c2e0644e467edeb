import { expect, test } from 'vitest';
import { defineItem, z, parseDate, parseNumber, parsePrice } from '../../../lib/index.ts';

test.each<[string | undefined, number | null, string?]>([
  ['1,234.56', 1234.56],
  ['1.234,56', 1234.56],
  ['1\u202f234\u00a0567,8', 1234567.8],
  ["1'234.50", 1234.5],
  ['12,34,567', 1234567],
  ['1.234.567', 1234567],
  ['0,125', 0.125],
  ['.5', 0.5],
  ['−12,5 °C', -12.5],
  ['In stock (22 available)', 22],
  ['1.2k', 1200],
  ['3.5万', 35000],
  ['١٢٣٫٥', 123.5],
  ['１２３', 123],
  ['1.5e3', 1500],
  ['10⁶', 1e6],
  ['2.5 × 10⁻³ kg', 0.0025],
  ['10^6', 1e6],
  ['50 m²', 50],
  ['5m', 5],
  ['24⁹⁹', null],
  ['1億2000万', 120_000_000],
  ['1,234', null],
  ['1,234', 1234, 'en'],
  ['1,234', 1.234, 'de'],
  ['1.234', 1234, 'pt-BR'],
  ['1.2.3', null],
  ['10-20', null],
  ['4.5 out of 5', null],
  ['12345678901234567890', null],
  ['none', null],
  [undefined, null],
])('the number in %j is %j (%s)', (text, number, locale) => {
  expect(parseNumber(text, { locale })).toBe(number);
});

test.each<[string, [number, string | null] | null, string?]>([
  ['1.234,56 €', [1234.56, 'EUR']],
  ['$1,234', [1234, null]],
  ['$1,234', [1234, 'USD'], 'en-US'],
  ['$1.234', [1234, 'ARS'], 'es-AR'],
  ['$19.99 CAD', [19.99, 'CAD']],
  ['1.234 €', [1234, 'EUR']],
  ['R$ 1.299,90', [1299.9, 'BRL']],
  ['Now only £51.77, save 20%', [51.77, 'GBP']],
  ['2 for €5', [5, 'EUR']],
  ["CHF 1'299.–", [1299, 'CHF']],
  ['49,- €', [49, 'EUR']],
  ['1 299 zł', [1299, 'PLN']],
  ['税込1,980円', [1980, 'JPY']],
  ['￥1,980', [1980, 'JPY'], 'ja'],
  ['Rs. 1,23,456', [123456, 'INR'], 'en-IN'],
  ['-$5.00', [-5, null]],
  ['($5.00)', [-5, null]],
  ['US$1.5 million', [1_500_000, 'USD']],
  ['19.99', [19.99, null]],
  ['$24⁹⁹', [24.99, null]],
  ['$1,299.⁰⁰', [1299, null]],
  ['1.299⁹⁵ €', [1299.95, 'EUR']],
  ['24€⁹⁹', [24.99, 'EUR']],
  ['£24¹', [24, 'GBP']],
  ['$3.49⁹', null],
  ['1 042€50', [1042.5, 'EUR']],
  ['42 € 50', [42.5, 'EUR']],
  ['42€ 50% off', [42, 'EUR']],
  ['12 zł 5 gr', [12.05, 'PLN']],
  ['99p', [0.99, 'GBP']],
  ['2 for 50 cents', [0.5, 'USD'], 'en-US'],
  ['£1.5m', [1_500_000, 'GBP']],
  ['450 k€', [450_000, 'EUR']],
  ['R$ 1,2 milhão', [1_200_000, 'BRL']],
  ['2 mil millones €', [2e9, 'EUR'], 'es'],
  ['$5 mil', null],
  ['₹45 lakh', [4_500_000, 'INR']],
  ['3,5 млн ₽', [3_500_000, 'RUB']],
  ['3억 5천만원', [350_000_000, 'KRW']],
  ['$3.499', null],
  ['KWD 1.234', null],
  ['$10 - $20', null],
  ['10–20 €', null],
  ['Was £30, now £20', null],
  ['Call us', null],
])('the price in %j is %j (%s)', (text, price, locale) => {
  expect(parsePrice(text, { locale })).toEqual(price && { amount: price[0], currency: price[1] });
});

test.each<[string, string | null, string?, string?]>([
  ['2024-03-05T14:30:00.250+01:00', '2024-03-05T13:30:00.250'],
  ['Tue, 05 Mar 2024 14:30:00 GMT', '2024-03-05T14:30'],
  ['Tue Mar 05 2024 14:30:00 GMT-0500 (Eastern Standard Time)', '2024-03-05T19:30'],
  ['Posted on March 5th, 2024 at 2:30 p.m. EST', '2024-03-05T19:30'],
  ['Sept. 5, 2024', '2024-09-05T00:00'],
  ['05-MAR-24', '2024-03-05T00:00'],
  ['5. März 2024, 14:30 Uhr', '2024-03-05T13:30', 'de', 'Europe/Berlin'],
  ['5. Juli 2024', '2024-07-04T22:00', 'de', 'Europe/Berlin'],
  ['1er août 2024 à 14h30', '2024-08-01T14:30', 'fr'],
  ['mar, 5 de enero de 2024', '2024-01-05T00:00', 'es'],
  ['5 марта 2024 г.', '2024-03-05T00:00', 'ru'],
  ['5 października 2024', '2024-10-05T00:00', 'pl'],
  ['2024年3月5日 午後2時30分', '2024-03-05T05:30', 'ja', 'Asia/Tokyo'],
  ['March 5, 2024, 8 in the evening', '2024-03-05T20:00'],
  ['March 5, 2024, 12:15 in the morning', '2024-03-05T00:15'],
  ['March 5, 2024, 11:15 pm', '2024-03-05T23:15'],
  ['March 5, 2024, 12:15 pm', '2024-03-05T12:15'],
  ['March 5, 2024, 2:00 at night', '2024-03-05T02:00'],
  ['March 5, 2024, 12:00 at night', null],
  ['5 de marzo de 2024, 9:30 de la noche', '2024-03-05T21:30', 'es'],
  ['2024年3月5日下午3点半', '2024-03-05T15:30'],
  ['平成31年4月1日', '2019-04-01T00:00', 'ja'],
  ['民國113年3月5日', '2024-03-05T00:00'],
  ['29 ก.พ. 67', '2024-02-29T00:00'],
  ['12 มีนาคม พ.ศ. 2567', '2024-03-12T00:00'],
  ['13/03/2567', null],
  ['1403/01/15', null, 'fa'],
  ['01/02/2024', null],
  ['01/02/2024', '2024-01-02T00:00', 'en-US'],
  ['01/02/2024', '2024-02-01T00:00', 'en-GB'],
  ['13/02/2024', '2024-02-13T00:00'],
  ['13.02.24', '2024-02-13T00:00', 'de'],
  ['31/02/2024', null, 'en-GB'],
  ['2024-03-05 14:30 CST', null],
  ['2024-10-27 02:30', null, 'de', 'Europe/Berlin'],
  ['2024-03-31 02:30', null, 'de', 'Europe/Berlin'],
  ['March 5', null],
  ['March 2024', null],
  ['Friday', null],
  ['March 3 - 5, 2024', null],
  ['3 days ago', '2024-06-12T12:00'],
  ['gestern um 17:00', '2024-06-14T15:00', 'de', 'Europe/Berlin'],
  ['soon', null],
])('the date in %j is %j (%s, %s)', (text, date, locale, timeZone) => {
  const now = new Date('2024-06-15T12:00Z');
  expect(parseDate(text, { locale, timeZone, now })).toEqual(date && new Date(`${date}Z`));
});

test('an unknown time zone is an error that names it', () => {
  expect(() => parseDate('2024-03-05', { timeZone: 'Europe/Atlantis' })).toThrow('Europe/Atlantis');
});

test('a parsed date fills a field for a day with the day that was written, in any zone', () => {
  const Show = defineItem('shows', { day: z.iso.date().nullable(), at: z.date().nullable() });
  const now = new Date('2024-03-05T23:00Z');
  for (const text of ['5 March 2024', '2024-03-05T23:30-08:00', 'yesterday']) {
    const date = parseDate(text, { timeZone: 'Asia/Tokyo', now });
    expect(Show.schema.parse(Show({ day: date, at: date }).data)).toEqual({ day: '2024-03-05', at: date });
  }
});
