import { serve } from './site.ts';

const WOODS = ['Ash', 'Birch', 'Cedar', 'Oak', 'Elm', 'Fir', 'Larch', 'Maple', 'Pine', 'Teak', "Devil's", 'Yew'];

export const LAMPS = WOODS.map((wood, at) => ({
  id: at + 1,
  name: `${wood} lamp`,
  price: 21.5 + at,
  sku: `00${at + 1}7`,
  day: at + 10,
  tags: [wood.toLowerCase(), 'desk', 'warm'].slice(0, 2 + (at % 2)),
}));
type Lamp = (typeof LAMPS)[number];

const euros = (price: number) => `€${price.toFixed(2)}`;
const frame = (body: string) =>
  `<!doctype html><html lang="en"><title>Lamps</title><nav><a href="/">Home</a> <a href="/help/returns">Returns</a></nav><main>${body}</main></html>`;
const tags = (lamp: Lamp) => lamp.tags.map((tag) => `<li>${tag}</li>`).join('');

const DESIGNS = {
  old: (lamp: Lamp, price: number) => `<h1>${lamp.name}</h1><img class="photo" src="/img/${lamp.id}.jpg">
    <p class="price css-1x9k2a">${euros(price)}</p><ul class="tags">${tags(lamp)}</ul>
    <table>${lamp.id % 2 ? '<tr><th>Bulb</th><td>E27</td></tr>' : ''}
    <tr><th>Article</th><td>${lamp.sku}</td></tr><tr><th>Since</th><td>March ${lamp.day}, 2024</td></tr></table>`,
  new: (
    lamp: Lamp,
    price: number,
  ) => `<h1>${lamp.name}</h1><figure class="gallery"><img src="../img/${lamp.id}.jpg"></figure>
    ${price === lamp.price ? '' : `<del>${euros(lamp.price)}</del>`}<b data-testid="amount">${price.toFixed(2)} EUR</b>
    <ol class="chips">${tags(lamp)}</ol><p>Item no.: ${lamp.sku}</p><time>${lamp.day} Mar 2024</time>`,
};

/** Twelve lamps on two pages of a listing. `state` redesigns the shop, or cuts every price. */
export async function openLampShop() {
  const state = { design: 'old' as keyof typeof DESIGNS, discount: 0 };
  const site = await serve((target) => {
    const lamp = LAMPS.find(({ id }) => target === `/lamp/${id}`);
    if (lamp) return frame(DESIGNS[state.design](lamp, lamp.price - state.discount));
    if (target === '/empty') return '<div id="app"></div>';
    const at = ['/lamps', '/lamps?page=2'].indexOf(target);
    if (at < 0) return undefined;
    const cards = LAMPS.slice(6 * at, 6 * at + 6).map(
      ({ id, name, price }) =>
        `<li class="${state.design}-card"><h2><a href="/lamp/${id}">${name}</a></h2><span>${euros(price)}</span></li>`,
    );
    return frame(`<ul>${cards.join('')}</ul>${at === 0 ? '<a href="/lamps?page=2">Next</a>' : ''}`);
  });
  const learn = [
    'learn',
    'lamps',
    `${site.origin}/lamp/4`,
    'name=oak  lamp',
    'price=24.50',
    'sku=0047',
    'since=March 13, 2024',
    'tags=oak',
    'tags=desk',
    'tags=warm',
    `image=${site.origin}/img/4.jpg`,
    '--from',
    `${site.origin}/lamps`,
  ];
  return { ...site, state, learn };
}
