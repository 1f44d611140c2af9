import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import type { Socket } from "node:net";

/** Its input ends when this process does, however that comes about. */
const SWEEPER = 'read -r _; flock "$1" true; rm -rf "$1"';

export interface PrivateFolder {
  path: string;
  remove(): void;
}

/**
 * A folder for this user alone that does not outlive this process, even after `kill -9`. A detached command that
 * `holds` it keeps it until that command has ended.
 */
export function makePrivateFolder(prefix: string): PrivateFolder {
  const path = mkdtempSync(prefix);
  const sweeper = spawn("/bin/sh", ["-c", SWEEPER, "keelhaul-sweeper", path], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  sweeper.on("error", () => {}).unref();
  (sweeper.stdin as Socket).on("error", () => {}).unref();
  return {
    path,
    remove() {
      rmSync(path, { recursive: true, force: true });
      sweeper.kill();
    },
  };
}
