import type { Finding } from "../errors.ts";
import type { KubeObject } from "../kube/object.ts";
import type { Scene } from "./scene.ts";

/** A finding's text. The way from the symptom down to the subjects is put before its chain. */
export type Story = Omit<Finding, "cause">;

/** One cause's claim on some objects. An object goes to the first lead that claims it. */
export interface Lead {
  cause: string;
  /** Leads with the same cause and key make one finding. */
  key: string;
  subjects: KubeObject[];
  /** It holds whatever else is wrong with what the subjects depend on. */
  root?: boolean;
  /** It may hold up anything, so it is also told when a gate has matched nothing. */
  clusterWide?: boolean;
  /** Called once for a finding, with the subjects of all its leads. */
  tell(subjects: KubeObject[]): Story;
}

export type Cause = (scene: Scene) => Lead[];
