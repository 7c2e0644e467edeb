// The common types of schema.org, as pages really write them.
import type { ParsedJson, ParsedObject } from '../../base/json.ts';

/** Properties that are given as one text, whether the page has a number, a list or a `@value`. */
export const TEXT_PROPERTIES = [
  'addressLocality',
  'addressRegion',
  'articleBody',
  'availability',
  'cookTime',
  'dateModified',
  'datePosted',
  'datePublished',
  'description',
  'duration',
  'endDate',
  'gtin',
  'gtin13',
  'headline',
  'itemCondition',
  'mpn',
  'name',
  'postalCode',
  'prepTime',
  'priceCurrency',
  'reviewBody',
  'sku',
  'startDate',
  'streetAddress',
  'text',
  'title',
  'totalTime',
  'uploadDate',
  'url',
  'validThrough',
] as const;

type Texts<Name extends (typeof TEXT_PROPERTIES)[number]> = { [Key in Name | 'name' | 'description' | 'url']?: string };
type Amounts<Name extends string> = { [Key in Name]?: string | number };
/** One object, a list, or only a name. A field can be asked of any of them, and only the object has it. */
type Some<Fields> =
  | (Fields & ParsedObject)
  | ((string | ((Fields & ParsedObject) | (string & Lacking<Fields>))[]) & Lacking<Fields>);
type Lacking<Fields> = { [Key in keyof Fields]?: undefined };

type Thing = Texts<never> & { image?: Some<Texts<never>> };
type Rating = Amounts<'ratingValue' | 'bestRating' | 'ratingCount' | 'reviewCount'>;
type Rated = { aggregateRating?: Some<Rating>; review?: Some<Review> };
type Work = Thing & Texts<'datePublished' | 'dateModified'> & { author?: Some<Thing>; publisher?: Some<Thing> };
type Review = Work & Texts<'reviewBody'> & { reviewRating?: Some<Rating> };
type Offer = Texts<'priceCurrency' | 'availability' | 'itemCondition' | 'sku'> &
  Amounts<'price' | 'lowPrice' | 'highPrice'> & { seller?: Some<Thing> };
type Article = Work & Texts<'headline' | 'articleBody'>;
type Address = Texts<'streetAddress' | 'addressLocality' | 'addressRegion' | 'postalCode'>;
type Place = Thing & Rated & { address?: Some<Address>; geo?: Some<Amounts<'latitude' | 'longitude'>> };
type List = Thing & { itemListElement?: Some<Thing & Amounts<'position'> & { item?: Some<Thing> }> };

/** What `structuredData(type)` gives for each common type. Any other property is there too, as JSON. */
export interface StructuredTypes {
  Product: Thing & Rated & Texts<'sku' | 'mpn' | 'gtin' | 'gtin13'> & { brand?: Some<Thing>; offers?: Some<Offer> };
  Offer: Offer;
  AggregateOffer: Offer;
  Review: Review;
  AggregateRating: Rating;
  Article: Article;
  NewsArticle: Article;
  BlogPosting: Article;
  Recipe: Work &
    Rated &
    Texts<'prepTime' | 'cookTime' | 'totalTime'> & {
      recipeIngredient?: string | string[];
      recipeInstructions?: Some<Texts<'text'>>;
    };
  Event: Thing & Texts<'startDate' | 'endDate'> & { location?: Some<Place>; offers?: Some<Offer> };
  JobPosting: Texts<'title' | 'datePosted' | 'validThrough'> & {
    hiringOrganization?: Some<Place>;
    jobLocation?: Some<Place>;
  };
  VideoObject: Work & Texts<'uploadDate' | 'duration'>;
  Person: Thing;
  Organization: Place;
  LocalBusiness: Place;
  BreadcrumbList: List;
  ItemList: List;
  FAQPage: Thing & { mainEntity?: Some<Thing & { acceptedAnswer?: Some<Texts<'text'>> }> };
}

const TEXTS: ReadonlySet<string> = new Set(TEXT_PROPERTIES);

function textOf(value: ParsedJson | undefined): string | undefined {
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  if (typeof value !== 'object' || !value) return undefined;
  return Array.isArray(value) ? value.map(textOf).find(Boolean) : textOf(value['@value'] ?? value['@id']);
}

/** A property's value as its type promises it. Undefined if it has none of that kind. */
export function asDeclared(name: string, value: ParsedJson): ParsedJson | undefined {
  return TEXTS.has(name) ? textOf(value) : (value ?? undefined);
}
