import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { sh } from "../support/processes.ts";
import { writeTree } from "./files.ts";
import { hostFiles } from "./host-files.ts";
import { hostDir, USER } from "./layout.ts";

// A disk is a folder. Its root is an overlay: `upper` over the numbered `layers` over the shared Debian root.
// Layers never change, nor do containerd's blobs and unpacked images, so a copy of a disk links to their files.

export async function makeBlankDisk(host) {
  const dir = hostDir(host);
  for (const name of ["upper", "containerd", "kubelet"]) await mkdir(join(dir, name), { recursive: true });
  await writeTree(join(dir, "layers/1"), hostFiles(host));
  await sh('chown -R 1000:1000 "$home"', { home: join(dir, "layers/1/home", USER) });
}

/** Copies all but the upper layer. */
export const copyDisk = (from, to) =>
  sh(
    `mkdir -p "$to/upper"
    cp -al "$from/layers" "$from/containerd" "$to"
    cp -a "$from/kubelet" "$to"
    cd "$from"
    find containerd \\( -name blobs -o -name snapshots \\) -prune -o -type f -exec \\
      cp -a --parents --remove-destination -t "$to" {} +`,
    { from, to },
  );

/** The first half of saving a running host: its programs, which are large and do not change meanwhile. */
export const savePrograms = (host, to) =>
  sh(
    `mkdir -p "$to/top"
    find "$from/upper" -mindepth 1 -maxdepth 1 \\( -name usr -o -name opt \\) -exec cp -a -t "$to/top" {} +`,
    { from: hostDir(host), to },
  );

/** The second half, for which the host must stand still. Its upper layer becomes the copy's top layer. */
export async function saveRest(host, to) {
  await copyDisk(hostDir(host), to);
  await sh(
    `find "$from/upper" -mindepth 1 -maxdepth 1 ! -name usr ! -name opt -exec cp -a -t "$to/top" {} +
    mv "$to/top" "$to/layers/$(($(ls "$to/layers" | wc -l) + 1))"`,
    { from: hostDir(host), to },
  );
}
