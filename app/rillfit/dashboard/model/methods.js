// The refit methods: when to pick each, its main options, and what its reply says.

import { count, number } from "../kit/format.js";

const STRENGTH = { alpha: "Penalty (alpha)" };
const penalty = ({ alpha }) => `The penalty is ${number(alpha)}.`;

export const METHODS = {
  ransac: {
    label: "Drop outliers (RANSAC)",
    purpose: "Finds the rows that agree with each other, and fits those alone.",
    options: { threshold: "Largest miss to keep" },
    outcome: (fit) =>
      `It left out ${count(fit.n_outliers, "outlier")} that missed by over ${number(fit.threshold)}.`,
  },
  svd: {
    label: "Least squares (SVD)",
    purpose: "The exact least-squares answer, even when columns repeat each other.",
    options: {},
    outcome: (fit) => `The rank is ${count(fit.rank)}.`,
  },
  ridge: {
    label: "Shrink (ridge)",
    purpose: "Steadier coefficients, for few rows or columns that overlap.",
    options: STRENGTH,
    outcome: penalty,
  },
  lasso: {
    label: "Select columns (lasso)",
    purpose: "Sets the coefficients of columns that do not help to zero.",
    options: STRENGTH,
    outcome: penalty,
  },
  gd: {
    label: "Gradient descent",
    purpose: "For models too wide for the exact methods.",
    options: { max_iter: "Most steps" },
    outcome: (fit) =>
      `It ${fit.converged ? "converged in" : "had not converged after"} ${count(fit.iterations, "step")}.`,
  },
  hough: {
    label: "Find lines (Hough)",
    purpose: "For one number feature: finds several lines among clutter, and takes the strongest.",
    options: { lines: "Lines to find" },
    outcome: (fit) =>
      `Slopes found: ${fit.lines.map(({ slope, votes }) => `${number(slope)} (${count(votes, "vote")})`).join(", ")}.`,
  },
};
