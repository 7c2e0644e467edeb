// Stands in for lib/content/on-demand/load.ts, which would load the last build in place of the source under test.
import * as tools from '../../lib/content/on-demand/tools.ts';

export const contentTools = () => tools;
