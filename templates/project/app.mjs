// @ts-check
import { App, Stack } from 'aws-cdk-lib';
import { Crawler } from 'dragline/cdk';

const stack = new Stack(new App(), 'ExampleStack');

// It deploys every spider in spiders/. A bare URL on the seeds queue goes to the default one.
new Crawler(stack, 'Crawler', { defaultSpider: 'headings' });
