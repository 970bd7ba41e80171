import { Status } from "google-gax";
import type { Attempt } from "../../support/pubsub-errors.js";
import type { Topic } from "./address.js";

export function publishing({ uri }: Topic) {
  const unfit = "use a topic with no schema, whose storage policy allows this region";
  return {
    to: `publish to ${uri}`,
    remedies: {
      [Status.NOT_FOUND]: "create the topic with `blockrows setup` and the same --sink",
      [Status.PERMISSION_DENIED]: "grant this account roles/pubsub.publisher on the topic",
      [Status.INVALID_ARGUMENT]: unfit,
      [Status.FAILED_PRECONDITION]: unfit,
    },
  } satisfies Attempt;
}
