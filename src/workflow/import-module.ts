/** In a file of its own, since scripts/build.js replaces it. */
export const importModule = (url: string): Promise<object> => import(url);
