// The refit methods, as the service lists them, and what the reply of each says.

import { call } from "../kit/api.js";
import { count, number } from "../kit/format.js";

export const METHODS = {};

export async function loadMethods() {
  Object.assign(METHODS, (await call("fits")).fits);
}

const penalty = ({ alpha }) => `The penalty is ${number(alpha)}.`;

const OUTCOMES = {
  ransac: (fit) =>
    `It left out ${count(fit.n_outliers, "outlier")} that missed by over ${number(fit.threshold)}.`,
  svd: (fit) => `The rank is ${count(fit.rank)}.`,
  ridge: penalty,
  lasso: penalty,
  gd: (fit) =>
    `It ${fit.converged ? "converged in" : "had not converged after"} ${count(fit.iterations, "step")}.`,
  hough: (fit) =>
    `Slopes found: ${fit.lines.map(({ slope, votes }) => `${number(slope)} (${count(votes, "vote")})`).join(", ")}.`,
};

export const told = (fit) => OUTCOMES[fit.method]?.(fit) ?? "";
