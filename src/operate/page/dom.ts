import { printable } from "../../support/printable.js";
import type { Answers, Question } from "../rows/answers.js";

/** Strings become text nodes, so nothing from the chain is ever read as markup or turns the text round. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.map((child) => (typeof child === "string" ? printable(child) : child)));
  return made;
}

export const byId = <T extends HTMLElement = HTMLElement>(id: string) => document.getElementById(id) as T;

const drawn = new Map<string, string>();

/** Whether a part shows other data than last time. Drawing only then spares the reader's selection, focus and zoom. */
export function hasChanged(part: string, data: unknown): boolean {
  const [before, now] = [drawn.get(part), JSON.stringify(data)];
  drawn.set(part, now);
  return before !== now;
}

export async function get<T>(path: string): Promise<T> {
  const response = await fetch(path).catch(() => Promise.reject(new Error("The server does not answer.")));
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

export function ask<Q extends Question>(question: Q, parameters: Record<string, string> = {}): Promise<Answers[Q]> {
  return get(`api/${question}?${new URLSearchParams(parameters)}`);
}
