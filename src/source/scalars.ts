/**
 * What an unquoted scalar means: "1.2" is YAML's core schema, "1.1" is YAML 1.1 as kubectl reads it, and
 * "ansible" is YAML 1.1 as Ansible reads it. The last two disagree on `y`, `1e3`, `0o644` and `12:30`.
 */
export type YamlVersion = "1.1" | "1.2" | "ansible";

type Rule = [form: RegExp, read: (text: string) => unknown];

/** Number() reads 0x, 0o and 0b, but not after a sign or with underscores. */
const signed = (read: (digits: string) => number) => (text: string) => {
  const size = read(text.replace(/^[-+]|_/g, ""));
  return text.startsWith("-") && size !== 0 ? -size : size;
};
const number = signed(Number);
const octal = signed((digits) => Number.parseInt(digits, 8));
const base60 = signed((digits) => digits.split(":").reduce((sum, part) => sum * 60 + Number(part), 0));

const COMMON: Rule[] = [
  [/^(?:|~|null|Null|NULL)$/, () => null],
  [/^(?:true|True|TRUE)$/, () => true],
  [/^(?:false|False|FALSE)$/, () => false],
  [/^[-+]?\.(?:inf|Inf|INF)$/, signed(() => Infinity)],
  [/^\.(?:nan|NaN|NAN)$/, () => NaN],
];

const COMMON_1_1: Rule[] = [
  ...COMMON,
  [/^(?:yes|Yes|YES|on|On|ON)$/, () => true],
  [/^(?:no|No|NO|off|Off|OFF)$/, () => false],
  [/^[-+]?0[0-7_]+$/, octal],
  [/^[-+]?0(?:b[01][01_]*|x[\da-fA-F][\da-fA-F_]*)$/, number],
];

const RULES: Record<YamlVersion, Rule[]> = {
  "1.2": [...COMMON, [/^(?:0o[0-7]+|0x[\da-fA-F]+|[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?)$/, number]],
  "1.1": [
    ...COMMON_1_1,
    [/^[yY]$/, () => true],
    [/^[nN]$/, () => false],
    [/^[-+]?(?:0o[0-7]+|(?:\.\d+|\d[\d_]*(?:\.[\d_]*)?)(?:[eE][-+]?\d+)?)$/, numberInRange],
  ],
  ansible: [
    ...COMMON_1_1,
    [/^(?:[-+]?(?:0|[1-9][\d_]*)|(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?)$/, number],
    [/^[-+]?[1-9][\d_]*(?::[0-5]?\d){1,16}(?:\.[\d_]*)?$/, base60],
  ],
};

/** A hash such as 12e45678 has the form of a number, but kubectl keeps one that overflows as text. */
function numberInRange(text: string): number | string {
  const value = number(text);
  return Number.isFinite(value) ? value : text;
}

export function readPlainScalar(text: string, version: YamlVersion): unknown {
  if (text.length > 5 && !/^[-+.\d]/.test(text)) return text;
  const rule = RULES[version].find(([form]) => form.test(text));
  return rule ? rule[1](text) : text;
}
