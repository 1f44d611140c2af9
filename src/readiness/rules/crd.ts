import { awaiting, endedBy, type Rule, ready } from "../rule.ts";

export const crd: Rule = {
  judge: (object) =>
    endedBy(object, "NamesAccepted", "False") ?? awaiting(object, "Established") ?? ready("Established"),
};
