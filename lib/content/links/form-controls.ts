import { labelToName } from '@exodus/bytes/encoding.js';
import type { FormFile } from '../../model/request/encode-body.ts';
import { inDocumentOrder } from '../dom/axes.ts';
import { words } from '../dom/markup.ts';
import type { Node, Tree } from '../dom/tree.ts';

type FormValue = string | number | FormFile;
export type Field = readonly [name: string, value: FormValue];

const CONTROLS = ['input', 'button', 'select', 'textarea'];

function typeOf({ name, attributes }: Node): string {
  const type = attributes.type?.toLowerCase();
  if (name === 'button') return type === 'reset' || type === 'button' ? type : 'submit';
  return name === 'input' ? (type ?? 'text') : name;
}

export function isSubmitButton(control: Node): boolean {
  return typeOf(control) === 'submit' || typeOf(control) === 'image';
}

/** A page's controls, but for those that are disabled or are only samples. */
function enabledControls(elements: readonly Node[]): Node[] {
  const barred = new Set<Node | undefined>();
  const controls: Node[] = [];
  for (const node of elements) {
    if (barred.has(node.parent) || node.name === 'datalist' || node.name === 'template') barred.add(node);
    else if (node.name === 'fieldset' && 'disabled' in node.attributes) {
      const { children } = node;
      const legend = children.find((child) => child.name === 'legend');
      for (const child of children) if (child !== legend) barred.add(child);
    } else if (CONTROLS.includes(node.name) && !barred.has(node) && !('disabled' in node.attributes))
      controls.push(node);
  }
  return controls;
}

/** A page's forms. */
export interface Forms {
  /** Those that a browser has: it ignores a `<form>` that comes before the last one's end tag. */
  readonly outermost: readonly Node[];
  readonly controls: ReadonlyMap<Node, readonly Node[]>;
}

/** A form has the controls between its tags, wherever the tree puts them, and those that name it. */
export function formsOf(tree: Tree): Forms {
  const forms = tree.elementsNamed('form');
  const controls = new Map(forms.map((form) => [form, [] as Node[]]));
  const byId = new Map(forms.toReversed().map((form) => [form.attributes.id, form]));
  const outermost: Node[] = [];
  let open: Node[] = [];
  let ended = 0;
  for (const node of inDocumentOrder([...forms, ...enabledControls(tree.document.elements)])) {
    for (; (tree.formEnds[ended] ?? Infinity) < node.order; ended++) open = [];
    if (node.name === 'form') {
      if (open.length === 0) outermost.push(node);
      open = open[0] ? [open[0], node] : [node];
    } else {
      const owners = node.attributes.form === undefined ? open : [byId.get(node.attributes.form) ?? []].flat();
      for (const form of owners) controls.get(form)!.push(node);
    }
  }
  return { outermost, controls };
}

function selectedValues(select: Node): string[] {
  const options = select.elements.filter((node) => node.name === 'option');
  const isEnabled = ({ attributes, parent }: Node): boolean =>
    !('disabled' in attributes || 'disabled' in parent!.attributes);
  let selected = options.filter((option) => 'selected' in option.attributes);
  if (!('multiple' in select.attributes)) {
    const showsOne = !(Number(select.attributes.size) > 1);
    selected = selected.length === 0 && showsOne ? options.filter(isEnabled).slice(0, 1) : selected.slice(-1);
  }
  return selected.filter(isEnabled).map((option) => option.attributes.value ?? words(option.text).join(' '));
}

function rangeValue({ attributes }: Node): number {
  const number = (name: string, fallback: number): number => {
    const value = parseFloat(attributes[name] ?? '');
    return Number.isNaN(value) ? fallback : value;
  };
  const [min, max] = [number('min', 0), number('max', 100)];
  const step = number('step', 1) || 1;
  return Math.max(min, Math.min(max, number('value', min + Math.round((max - min) / 2 / step) * step)));
}

/** What a control that is not a button holds when the page has loaded. */
function valuesOf(control: Node, encoding: string): FormValue[] {
  const { name, value } = control.attributes;
  switch (typeOf(control)) {
    case 'submit':
    case 'image':
    case 'reset':
    case 'button':
      return [];
    case 'select':
      return selectedValues(control);
    case 'textarea':
      return [control.text.replace(/^\n/, '')];
    case 'checkbox':
    case 'radio':
      return 'checked' in control.attributes ? [value ?? 'on'] : [];
    case 'file':
      return [{ filename: '', content: '' }];
    case 'hidden':
      return [name?.toLowerCase() === '_charset_' ? labelToName(encoding)! : (value ?? '')];
    case 'range':
      return [rangeValue(control)];
    case 'color':
      return [/^#[\da-f]{6}$/i.test(value ?? '') ? value!.toLowerCase() : '#000000'];
    case 'email':
    case 'url':
      return [(value ?? '').replaceAll('\n', '').trim()];
    default:
      return [(value ?? '').replaceAll('\n', '')];
  }
}

function fieldsOfButton(button: Node): Field[] {
  const { name, value } = button.attributes;
  if (typeOf(button) === 'image') return ['x', 'y'].map((axis) => [name ? `${name}.${axis}` : axis, '0']);
  return name ? [[name, value ?? (button.name === 'input' ? 'Submit' : '')]] : [];
}

/** The HTML Standard's entry list for a form that nobody has touched. */
export function entryList(controls: readonly Node[], clicked: Node | undefined, encoding: string): Field[] {
  // Checking a radio button unchecks the earlier ones of its name.
  const radios = new Map<string | undefined, Node>();
  for (const control of controls) {
    if (typeOf(control) === 'radio' && 'checked' in control.attributes) radios.set(control.attributes.name, control);
  }
  return controls.flatMap((control) => {
    if (control === clicked) return fieldsOfButton(control);
    const { name } = control.attributes;
    if (!name || (typeOf(control) === 'radio' && radios.get(name) !== control)) return [];
    return valuesOf(control, encoding).map((value): Field => [name, value]);
  });
}
