import { describe, expect, test } from 'vitest';
import { encodeBody } from '../../../lib/model/request/encode-body.ts';
import { secret } from '../../../lib/model/request/secret.ts';
import { Response } from '../../../lib/spider/response/response.ts';

describe.each(['default', 'html5'] as const)('with the %s parser', (parser) => {
  const submit = (body, options?, headers?) =>
    new Response({ url: 'http://a.test/d/p?old' }, { body, parser, headers }).submitForm(options);
  const query = (...args: Parameters<typeof submit>) => new URL(submit(...args).url).search.slice(1);

  test.each([
    ['<input name=a><input type=hidden name=b value="1 2"><input value=c><input name=d disabled>', 'a=&b=1+2'],
    ['<input type=checkbox name=a checked><input type=checkbox name=b value=1>', 'a=on'],
    [
      '<input type=radio name=a value=1 checked><input type=RADIO name=a value=2 checked><input type=radio name=b>',
      'a=2',
    ],
    ['<select name=a><option disabled>0<option> 1  2 <option>3</select><select name=b></select>', 'a=1+2'],
    ['<select name=a><option selected>1<option value="" selected>2</select>', 'a='],
    [
      '<select name=a multiple><option selected>1<option>2<option selected>3</select><select name=b size=2><option>1</select>',
      'a=1&a=3',
    ],
    ['<select name=a><optgroup disabled><option selected>1</optgroup><option>2</select>', ''],
    ['<textarea name=a>\n1\n&lt;</textarea><input name=b value="1\n2">', 'a=1%0D%0A%3C&b=12'],
    ['<fieldset disabled><legend><input name=a></legend><input name=b><p><input name=c></fieldset>', 'a='],
    ['<template><input name=a></template><datalist><input name=b></datalist>', ''],
    [
      '<input type=reset name=a><button type=button name=b></button><button name=c value=1></button><input name=d><input type=submit name=e>',
      'c=1&d=',
    ],
    ['<input type=image name=a>', 'a.x=0&a.y=0'],
    ['<input type=file name=a><input type=range name=b><input type=color name=c>', 'a=&b=50&c=%23000000'],
    ['<input type=hidden name=_charset_>', '_charset_=UTF-8'],
    ['<input name=a form=g></form><input name=b><input name=c form=f><form id=g>', 'c='],
  ])('%s', (controls, expected) => expect(query(`<form id=f>${controls}</form>`)).toBe(expected));

  test('a form has the controls between its tags, however it straddles a table', () => {
    expect(query('<table><form><tr><td><input name=a></td></tr></form></table><input name=b>')).toBe('a=');
    expect(
      query('<table><td><form><input name=a><td><input name=b></form><td><input name=c>', { formCss: 'form' }),
    ).toBe('a=&b=');
  });

  test('given fields keep their place, new ones come last, and undefined removes one', () => {
    const form = { z: 1, b: ['x', 'y'], c: undefined };
    expect(query('<form><input name=b><input name=a><input name=b><input name=c>', { form })).toBe('b=x&b=y&a=&z=1');
  });

  test('the form is the one that has the given fields, unless one is selected', () => {
    const page = '<form action=search><input name=q></form><form action=in><input name=user></form>';
    expect(submit(page).url).toBe('http://a.test/d/search?q=');
    expect(submit(page, { form: { user: 'u' } }).url).toBe('http://a.test/d/in?user=u');
    expect(submit(page, { formCss: '[name=user]' }).url).toBe('http://a.test/d/in?user=');
    expect(submit(page, { formXpath: '//form[1]', form: { user: 'u' } }).url).toBe('http://a.test/d/search?q=&user=u');
  });

  test('the clicked button gives its value, action and method', () => {
    const page =
      '<base href=/b/><form><button name=do value=1></button><button name=do value=2 formaction=x formmethod=post></button>';
    expect(submit(page).url).toBe('http://a.test/d/p?do=1');
    expect(submit(page, { click: false }).url).toBe('http://a.test/d/p');
    for (const options of [{ click: '[value="2"]' }, { form: { do: '2' } }]) {
      expect(submit(page, options)).toMatchObject({ url: 'http://a.test/b/x', method: 'POST', form: [['do', '2']] });
    }
  });

  test("fields are sent in the page's encoding, or in the form's own", () => {
    const headers = { 'content-type': 'text/html; charset=windows-1251' };
    expect(query('<form>', { form: { q: 'чай' } }, headers)).toBe('q=%F7%E0%E9');
    expect(query('<form accept-charset="nope gbk">', { form: { q: '茶' } }, headers)).toBe('q=%B2%E8');
  });

  test('enctype decides the body', () => {
    const sent = (enctype) =>
      submit(`<form method=POST enctype=${enctype}><input name=a value="1 2"><input type=file name=f>`);
    expect(String(encodeBody(sent('nope')).bytes)).toBe('a=1+2&f=');
    expect(String(encodeBody(sent('multipart/form-data')).bytes)).toContain('name="f"; filename=""');
    expect(sent('text/plain')).toMatchObject({ body: 'a=1 2\r\nf=\r\n', headers: { 'content-type': 'text/plain' } });
  });

  test('a secret stays a reference', () => {
    const request = submit('<form method=post><input name=u><input name=p>', { form: { p: secret('PASSWORD') } });
    expect(request.secrets).toMatchObject([{ name: 'PASSWORD', path: ['form', '1', '1'] }]);
  });

  test.each([
    ['<p>', {}, 'The page has no form'],
    ['<form></form><p>', { formCss: 'p' }, '"p" selects no form'],
    ['<form><button disabled>', { click: 'button' }, 'no enabled submit button'],
    ['<form action="javascript:go()">', {}, 'not an http or https URL'],
  ])('%s with %o fails with the cause', (page, options, message) => {
    expect(() => submit(page, options)).toThrow(message);
  });
});
