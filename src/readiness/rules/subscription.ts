import { statusOf } from "../fields.ts";
import { endedBy, heldBy, pending, type Rule, ready } from "../rule.ts";

export const subscription: Rule = {
  judge(object) {
    const { state, installedCSV } = statusOf<{ state: string; installedCSV: string }>(object);
    return (
      endedBy(object, "InstallPlanFailed", "True") ??
      heldBy(object, "ResolutionFailed", "CatalogSourcesUnhealthy", "InstallPlanMissing", "InstallPlanPending") ??
      (state === "AtLatestKnown" && installedCSV
        ? ready(`${installedCSV} is installed`)
        : pending(state ?? "not resolved yet"))
    );
  },
};
