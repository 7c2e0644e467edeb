import { App, Stack } from 'aws-cdk-lib';
import { Crawler } from './crawler.ts';

new Crawler(new Stack(new App(), 'Dragline'), 'Crawler', { spiders: 'spiders' });
