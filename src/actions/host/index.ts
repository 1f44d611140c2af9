import type { Action } from "../../action.ts";
import { download } from "./download.ts";
import { fetch } from "./fetch.ts";
import { file } from "./file.ts";
import { http } from "./http.ts";
import { probe } from "./probe.ts";
import { run } from "./run.ts";

export const hostActions: Action[] = [run, probe, file, download, fetch, http];
