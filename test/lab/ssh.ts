import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADDRESSES, addressOf, keyFile, keysDir, USER } from "./layout.ts";
import { attemptInLab } from "./network.ts";

export const quote = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

export const knownHosts = () =>
  Object.entries(ADDRESSES)
    .map(([host, address]) => `${address} ${readFileSync(join(keysDir, `${host}.pub`), "utf8")}`)
    .join("");

// Host keys go unchecked: the network holds only the lab, and a test may change a key on purpose.
const OPTIONS = [
  "StrictHostKeyChecking=no",
  "UserKnownHostsFile=/dev/null",
  "LogLevel=ERROR",
  "BatchMode=yes",
  "IdentitiesOnly=yes",
  "ConnectTimeout=10",
  "ServerAliveInterval=5",
  "KexAlgorithms=curve25519-sha256",
].flatMap((option) => ["-o", option]);

export const sshArguments = (host) => ["-F", "none", ...OPTIONS, "-i", keyFile, `${USER}@${addressOf(host)}`];

/** Runs a script as root on a host, up to its first failure, and gives `{code, stdout, stderr}`. */
export const trySsh = (host, script, { input = "" } = {}) =>
  attemptInLab("ssh", [...sshArguments(host), `sudo sh -ec ${quote(script)}`], { input });

/** As trySsh, but gives standard output, and a failure throws. */
export async function ssh(host, script, options = {}) {
  const { code, stdout, stderr } = await trySsh(host, script, options);
  if (code !== 0)
    throw new Error(`On ${host}, exit ${code} from: ${script.slice(0, 400)}\n${(stdout + stderr).slice(-4000)}`);
  return stdout;
}

/** Writes text files, given by path, on a host. */
export const putFiles = (host, files) =>
  ssh(
    host,
    Object.entries(files)
      .map(([path, text]) => `mkdir -p "$(dirname ${quote(path)})"; printf %s ${quote(text)} >${quote(path)}`)
      .join("\n"),
  );
