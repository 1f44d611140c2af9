import { isRecord } from "../source/values.ts";
import { layersOf, textOf } from "./settings.ts";
import type { Inventory } from "./types.ts";

const SECRET_WORD = /(?:password|passwd|passphrase|secret|token|credential)s?$|^(?:pass|pwd?|psk|creds|vault)$/;
const SECRET_ENDING = /(?:^|_)auth$|(?:api|access|secret|private)key$|_key(?:_data)?$/;
const PUBLIC_KEY = /(?:^|_)(?:public|pub|host|gpg|repo|label|taint|topology)_key$/;
/** A name that ends like this says something about a secret, or stands beside one. */
const HARMLESS_ENDING =
  /(?:^|_)(?:(?:key)?file|path|dir|name|ref|user|username|registry|server|host|url|port|ttl|seconds|timeout|length|enabled|type|kind|mode|algorithm|namespace|version)$/;
const URL_PASSWORD = /(:\/\/[^\s/:@]*:)([^\s/]+)(?=@)/g;

/** A copy of a variable's value, with each secret in it replaced by what `replace` returns. */
export function replaceSecrets(
  name: string,
  value: unknown,
  replace: (secret: string) => string,
  inSecret = false,
): unknown {
  const secret = isSecretName(name, inSecret);
  if (Array.isArray(value)) return value.map((item) => replaceSecrets(name, item, replace, inSecret));
  if (isRecord(value)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, replaceSecrets(key, item, replace, secret)]),
    );
  }
  if (typeof value === "number") return secret ? replace(String(value)) : value;
  if (typeof value !== "string" || /^(?:|true|false|yes|no)$/i.test(value)) return value;
  return secret
    ? replace(value)
    : value.replace(URL_PASSWORD, (_, user: string, password: string) => user + replace(password));
}

function isSecretName(name: string, inSecret: boolean): boolean {
  const words = name
    .replace(/(?<=[a-z\d])(?=[A-Z])/g, "_")
    .toLowerCase()
    .split(/[^a-z\d]+/);
  const joined = words.join("_");
  if (HARMLESS_ENDING.test(joined) || PUBLIC_KEY.test(joined)) return false;
  return inSecret || SECRET_ENDING.test(joined) || words.some((word) => SECRET_WORD.test(word));
}

/** The values to keep out of all output: those of variables whose names mark them as secret, and passwords in URLs. */
export function secretValues(inventory: Inventory): string[] {
  const secrets = new Set<string>();
  const layers = new Set([inventory, ...inventory.hosts.values()].flatMap(({ vars }) => layersOf(vars)));
  for (const layer of layers) {
    for (const [name, setting] of layer) {
      for (const form of new Set([setting.value, textOf(setting)])) {
        replaceSecrets(name, form, (secret) => {
          secrets.add(secret);
          return secret;
        });
      }
    }
  }
  return [...secrets];
}
