// A page lists the labels of its tabs apart from their panels, where they would say nothing.
import type { Node } from '../../dom/tree.ts';
import { lineOf } from '../../text/plain-text.ts';
import { PANEL, UNSEEN } from './hints.ts';
import { type Box, childrenOf } from './survey.ts';

const [MAX_LABEL, MAX_TABS] = [60, 20];
const MAX_STRIP = 200;
/** A strip of labels is wrapped up to this many times. */
const WRAPPERS = 3;

const isStrip = ({ hints, index, end }: Box): boolean =>
  (hints & PANEL) !== 0 && end - index > 1 && end - index < MAX_STRIP;

function labelsIn(boxes: readonly Box[], strip: Box): Box[] {
  const isLabel = ({ name, node: { attributes } }: Box): boolean =>
    attributes.role === 'tab' ||
    name === 'label' ||
    name === 'button' ||
    (name === 'a' && attributes.href?.[0] === '#');
  if (strip.length > MAX_LABEL * MAX_TABS) return [];
  const labels = boxes.slice(strip.index + 1, strip.end).filter((box) => box.length > 0 && isLabel(box));
  const isAll = labels.reduce((sum, { length }) => sum + length, 0) === strip.length;
  return isAll && labels.every(({ length }) => length <= MAX_LABEL) ? labels : [];
}

/** As many blocks as there are labels: those after the strip, or those within what comes after it. */
function panelsAfter(boxes: readonly Box[], strip: Box, count: number): Box[] | undefined {
  let outer = strip;
  for (let up = 0; up < WRAPPERS && outer.parent?.length === strip.length; up++) outer = outer.parent;
  let panels: Box[] = [];
  for (let at = outer.end; at < (outer.parent?.end ?? 0) && panels.length <= count; at = boxes[at]!.end)
    if (boxes[at]!.length > 0 || boxes[at]!.node.attributes.role === 'tabpanel') panels.push(boxes[at]!);
  const isPanel = ({ node }: Box): boolean => node.attributes.role === 'tabpanel';
  for (let down = 0; down < WRAPPERS && panels.length === 1 && !isPanel(panels[0]!); down++)
    panels = childrenOf(boxes, panels[0]!).filter((box) => box.isBlock);
  if (panels.some(isPanel)) panels = panels.filter(isPanel);
  return panels.length === count && panels.every((box) => box.isBlock && box.name !== 'p') ? panels : undefined;
}

/** Opens each panel, hides its label where it stands, and gives the label to write before the panel. */
export function pairTabs(boxes: readonly Box[]): Map<Node, string> {
  const pairs = new Map<Node, string>();
  let paired: Box | undefined;
  for (const strip of boxes.filter(isStrip)) {
    if (paired?.holds(strip)) continue;
    const labels = labelsIn(boxes, strip);
    const panels = labels.length > 0 ? panelsAfter(boxes, strip, labels.length) : undefined;
    if (!panels || (labels.length === 1 && labels[0]!.node.attributes.role !== 'tab')) continue;
    for (const [n, { node }] of labels.entries()) {
      const id = node.attributes['aria-controls'] ?? node.attributes.href?.slice(1);
      const panel = (id && panels.find((box) => box.node.attributes.id === id)) || panels[n]!;
      panel.hints = (panel.hints | PANEL) & ~UNSEEN;
      pairs.set(panel.node, lineOf(node));
    }
    strip.hints = UNSEEN;
    paired = strip;
  }
  return pairs;
}
