// The service words a refusal for a program. These are the ways out for a person at this page.

import { count } from "./format.js";

const WORDS = {
  no_model: () => "This model does not exist. It may have been deleted.",
  needs_rebuild: () => "That would change what the model has learned. Use Rebuild for it.",
  needs_forget_older: ({ older }) =>
    `These choices need the samples themselves, and ${count(older)} are older than those kept.`,
  too_many_columns: ({ column, limit }) =>
    `“${column}” would take the model past its limit of ${count(limit, "column")}. Untick it.`,
  cannot_roll_back: ({ cause }) =>
    `The earlier model cannot learn the samples that came since, because ${cause}. Use Rebuild.`,
  not_retained: () => "That sample is older than those that the model keeps.",
};

export const explained = (error) => WORDS[error.code]?.(error.fields) ?? error.message;
