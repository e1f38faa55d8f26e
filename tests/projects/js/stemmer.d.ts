// Lets the jobs be type-checked where their packages are not installed.
declare module "stemmer" {
  export function stemmer(word: string): string;
}
