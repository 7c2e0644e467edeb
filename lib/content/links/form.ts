import { normalizeEncoding } from '@exodus/bytes/encoding.js';
import { groupBy } from '../../base/collections.ts';
import { type Form, formFields } from '../../model/request/encode-body.ts';
import { RequestError } from '../../model/request/errors.ts';
import type { RequestOptions } from '../../model/request/request.ts';
import { outputEncoding } from '../../model/web/text.ts';
import { perObject } from '../dom/memo.ts';
import type { Node } from '../dom/tree.ts';
import { nodesOf, Selection } from '../select/selection.ts';
import type { Document } from './document.ts';
import { entryList, type Field, type Forms, formsOf, isSubmitButton } from './form-controls.ts';

/** Which form to submit, and how. */
export interface FormOptions {
  /** Values in place of the page's. Other names are added, and `undefined` leaves a field out. */
  readonly form?: Form;
  /** Selects the form, or something in it. Defaults to the first form that has every name in `form`, else the first. */
  readonly formCss?: string;
  readonly formXpath?: string;
  /** A CSS selector for the button to click, or false for none. Defaults to the first, which Enter would click. */
  readonly click?: string | false;
}

function noForm(message: string): RequestError {
  return new RequestError('no form', message);
}

const formsOn = perObject((page: Document) => {
  // parse5 does not tell where a form's end tag was.
  const root = page.syntax === 'html5' ? Selection.parse(page.text) : page.root;
  return { root, ...formsOf(nodesOf(root)[0]!.tree) };
});

function selectedForm(page: Document, { formCss, formXpath }: FormOptions): Node {
  const selection = formCss === undefined ? page.root.xpath(formXpath!) : page.root.css(formCss);
  let node = nodesOf(selection).at(0);
  while (node && (node.name !== 'form' || node.kind !== 'element')) node = node.parent;
  const form =
    node && page.syntax === 'html5' ? formsOn(page).outermost[node.tree.rowsNamed('form').indexOf(node.order)] : node;
  if (form) return form;
  throw noForm(`${JSON.stringify(formCss ?? formXpath)} selects no form on the page, nor anything in one.`);
}

function formWith(given: readonly Field[], { outermost, controls }: Forms): Node {
  const form =
    outermost.find((candidate) => {
      const names = new Set(controls.get(candidate)!.map(({ attributes }) => attributes.name));
      return given.every(([name]) => names.has(name));
    }) ?? outermost[0];
  if (form) return form;
  throw noForm('The page has no form. If a script builds it, make the request with the form option.');
}

function buttonToClick(
  root: Selection,
  controls: readonly Node[],
  given: readonly Field[],
  click: FormOptions['click'],
): Node | undefined {
  if (click === false) return undefined;
  const buttons = controls.filter(isSubmitButton);
  if (click === undefined) {
    // To give a button's name and value among the fields is to click it.
    const isNamed = ({ attributes }: Node): boolean =>
      given.some(([name, value]) => name === attributes.name && value === attributes.value);
    return buttons.find(isNamed) ?? buttons[0];
  }
  const selected = new Set(nodesOf(root.css(click)));
  const button = buttons.find((candidate) => selected.has(candidate));
  if (button) return button;
  throw noForm(`${JSON.stringify(click)} selects no enabled submit button of the form.`);
}

/** Each given name takes the place of the first of the page's fields that has it. */
function overlay(own: readonly Field[], given: readonly Field[]): Field[] {
  const byName = groupBy(given, ([name]) => name);
  const placed = new Set<string>();
  return [...own, ...given].flatMap((field) => {
    const [name] = field;
    if (!byName.has(name)) return [field];
    return placed.size < placed.add(name).size ? byName.get(name)! : [];
  });
}

function encodingOf(form: Node, page: Document): string {
  const accepted = form.attributes['accept-charset']?.split(/[\s,]+/).find((label) => normalizeEncoding(label));
  return outputEncoding(accepted ?? page.encoding);
}

function plainTextBody(fields: Form): string {
  const lines = formFields(fields).map(([name, value]) => {
    if (typeof value !== 'string' && !('filename' in value))
      throw new TypeError('A text/plain form cannot hold a secret.');
    return `${name}=${typeof value === 'string' ? value : value.filename}\n`;
  });
  return lines.join('').replace(/\r\n?|\n/g, '\r\n');
}

/** The URL and options of the request that a browser would send. Request options that are given win. */
export function fillForm(page: Document, all: FormOptions & RequestOptions): { url: string; options: RequestOptions } {
  const { form: values = {}, formCss, formXpath, click, ...options } = all;
  const given = (Symbol.iterator in values ? Array.from(values) : Object.entries(values)) as Field[];
  const forms = formsOn(page);
  const form = (formCss ?? formXpath) === undefined ? formWith(given, forms) : selectedForm(page, all);
  const controls = forms.controls.get(form)!;
  const button = buttonToClick(forms.root, controls, given, click);
  const setting = (name: string): string => button?.attributes[`form${name}`] ?? form.attributes[name] ?? '';
  const formEncoding = encodingOf(form, page);
  const fields = overlay(entryList(controls, button, formEncoding), given);
  const url = setting('action') ? (page.resolve(setting('action')) ?? setting('action')) : page.url;
  if (!/^https?:/i.test(url))
    throw noForm(`The form's action is ${JSON.stringify(url.slice(0, 100))}, not an http or https URL.`);
  const method = options.method ?? (setting('method').toLowerCase() === 'post' ? 'POST' : 'GET');
  const enctype = method.toUpperCase() === 'GET' ? '' : setting('enctype').toLowerCase();
  if (enctype === 'text/plain') {
    const headers = { 'content-type': enctype, ...options.headers };
    return { url, options: { ...options, method, headers, body: plainTextBody(fields) } };
  }
  return {
    url,
    options: { form: fields, formEncoding, multipart: enctype === 'multipart/form-data', ...options, method },
  };
}
