import { mapFew } from "../async.ts";
import { InvalidInput, messageOf } from "../errors.ts";
import { cacheFolder, fillCache } from "../net/cache.ts";
import { displayUrl } from "../net/fetch.ts";
import { print, printError, printJson } from "../report/print.ts";
import { oneLine, shorten } from "../report/text.ts";
import { needsOfInstall, withKubeadmTags } from "../runtime/needs.ts";
import { EXIT } from "./exit-codes.ts";
import { type Handler, optionsOf } from "./flags.ts";

const ARCHES = ["amd64", "arm64"];
const OWN_KUBEADM = `/bin/${process.platform}/${process.arch.replace("x64", "amd64")}/kubeadm`;

const cache: Handler<{ arch: string }> = async (_, flags, signal) => {
  const arches = flags.arch.split(",").map((arch) => arch.trim());
  const unknown = arches.find((arch) => !ARCHES.includes(arch));
  if (unknown !== undefined) throw new InvalidInput(`--arch takes ${ARCHES.join(" and ")}, not "${unknown}"`);
  const needs = await needsOfInstall(optionsOf(flags), arches);
  const say = (text: string) => flags.output === "json" || print(text);

  const files = await mapFew(needs.artifacts, async (artifact) => {
    const file = { url: displayUrl(artifact.url), ...(await fillCache(artifact, { signal })) };
    say(`cached  ${file.url}`);
    return file;
  });
  // As on a folder that is mounted noexec. The cache is whole all the same.
  const withoutTags = (error: unknown) => {
    printError(`kubeadm could not be asked for the images' tags: ${shorten(oneLine(messageOf(error)), 300)}`);
    return needs.images;
  };
  const kubeadm = files.find(({ url }) => url.endsWith(OWN_KUBEADM));
  const images = kubeadm ? await withKubeadmTags(needs, kubeadm.path).catch(withoutTags) : needs.images;

  if (flags.output === "json") printJson({ folder: cacheFolder(), files, images });
  say(
    `\nThe cache is ${cacheFolder()}\n\nThe hosts must be able to pull:\n${images.map((image) => `  ${image}`).join("\n")}`,
  );
  if (images.some((image) => image.endsWith(":"))) {
    say(`\nFor the missing tags, run on Linux: kubeadm config images list --kubernetes-version ${needs.version}`);
  }
  return EXIT.done;
};

export default cache;
