import type { Config } from 'dragline';

// Settings, pipelines and middleware for every spider. "dragline settings" lists the settings.
export default {
  concurrentRequestsPerDomain: 4,
} satisfies Config;
