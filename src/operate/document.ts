import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { builtFile } from "../support/built.js";

/** The page as one response, and a policy that lets it run its own script and ask its own server, and nothing else. */
export function pageDocument(): { html: string; policy: string } {
  const part = (name: string) => readFileSync(builtFile(`operate/page/${name}`), "utf8");
  const [script, style] = [part("main.js"), part("style.css")];
  const hash = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  return {
    html: `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>blockrows</title><link rel="icon" href="data:,"><style>${style}</style>
${part("body.html")}<script>${script}</script></html>`,
    policy: [
      "default-src 'none'",
      `script-src ${hash(script)}`,
      `style-src ${hash(style)}`,
      "connect-src 'self'",
      "img-src data:",
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
      "require-trusted-types-for 'script'",
    ].join("; "),
  };
}
