import type { Settings } from 'dragline';

// Settings for every spider. "dragline settings" lists them all.
export default {
  concurrentRequestsPerDomain: 4,
} satisfies Settings;
