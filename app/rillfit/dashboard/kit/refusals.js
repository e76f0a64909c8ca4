// The service words a refusal for a program. These are the ways out for a person at this page.

const WORDS = {};

export const explained = (error) => WORDS[error.code]?.(error.fields) ?? error.message;
