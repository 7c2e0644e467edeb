import { defineSpider, secret } from 'dragline';

/** Sends one secret from each of the two services that can hold them. */
export default defineSpider({
  name: 'members',
  items: [],
  callbacks: {
    *parse(response) {
      yield response.follow('/private', 'inside', { headers: { 'x-key': secret('KEY'), 'x-token': secret('TOKEN') } });
    },
    *inside() {},
  },
});
