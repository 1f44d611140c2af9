import { type Condition, describeCondition, statusOf } from "../fields.ts";
import { failed, pending, type Rule, ready } from "../rule.ts";

interface RouteStatus {
  ingress: { routerName?: string; conditions?: Condition[] }[];
}

export const route: Rule = {
  judge(object) {
    const answers = (statusOf<RouteStatus>(object).ingress ?? []).flatMap(({ routerName, conditions }) =>
      (conditions ?? []).filter(({ type }) => type === "Admitted").map((condition) => ({ routerName, condition })),
    );
    const admitted = answers.find(({ condition }) => condition.status === "True");
    if (admitted) return ready(`admitted by router ${admitted.routerName}`);
    const refused = answers.find(({ condition }) => condition.status === "False");
    if (refused) return failed(`router ${refused.routerName}: ${describeCondition(refused.condition)}`);
    return pending("no router has admitted it yet");
  },
};
